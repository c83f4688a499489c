"""What a steered Harbor and the command that started it say to each other, one to a line."""

from pydantic import BaseModel

PLUGIN = "phoenix_harbor.source.running.steering:SteeringPlugin"
SOCKET_VARIABLE = "PHOENIX_HARBOR_STEERING_SOCKET"


class Message(BaseModel):
    """One line of JSON."""

    def line(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"


class Offer(Message):
    """Harbor's first message: the job that it is ready to run."""

    slots: int
    trials: list[tuple[str | None, str]]  # the source and the id of each one's task


class Begin(Message):
    """The command's acceptance of an offer. It declines by hanging up."""

    log: str  # the file for Harbor's output from now on


class Start(Message):
    """The command's choice of the next trial."""

    task: tuple[str | None, str]


class Ended(Message):
    """Harbor's word that a trial's last try is over, and its files are final."""

    trial: str
