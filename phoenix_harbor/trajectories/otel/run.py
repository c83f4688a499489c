"""What an agent's own spans say of its run as a whole."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from phoenix_harbor.model.records import Interval
from phoenix_harbor.trajectories.model import Content, Opening, Step, ToolCall, Usage
from phoenix_harbor.trajectories.otel.model import Message, NativeSpan
from phoenix_harbor.trajectories.otel.tokens import count_once, has_tokens, leave_uncounted
from phoenix_harbor.trajectories.otel.tree import tree_of
from phoenix_harbor.trajectories.otel.values import as_text, structured
from phoenix_harbor.trajectories.otel.wire import Record


@dataclass(frozen=True)
class NativeRun:
    """The spans that an agent wrote during one stage of a trial, parents first."""

    spans: list[NativeSpan]
    totals: Usage = field(default_factory=dict)  # from elsewhere, if no span has tokens

    @classmethod
    def of(cls, records: list[Record], time: Interval, *, timed_out: bool) -> "NativeRun":
        spans = tree_of(records, time, timed_out=timed_out)
        count_once(spans)
        return cls(spans)

    @cached_property
    def model_calls(self) -> list[NativeSpan]:
        """In the order of their starts."""
        calls = (span for span in self.spans if span.kind == "LLM")
        return sorted(calls, key=lambda span: span.start)

    @cached_property
    def _main_calls(self) -> list[NativeSpan]:
        return _least_nested(self.model_calls)

    @cached_property
    def _roots(self) -> list[NativeSpan]:
        """Those that could stand for the whole run, the last to end first."""
        roots = [span for span in self.spans if not span.parent and span.kind in ("AGENT", "CHAIN")]
        agents = [span for span in roots if span.kind == "AGENT"]
        # A root that made no model call can be anything, such as a request to some server.
        callers = {holder for call in self.model_calls for holder in call.ancestors()[-1:]}
        chains = [span for span in roots if span in callers or not self.model_calls]
        return sorted(agents or chains, key=lambda span: span.end, reverse=True)

    @property
    def tool_call_count(self) -> int:
        """Where only the model's client is instrumented, its replies still show the calls."""
        replies = (reply for call in self.model_calls for reply in call.output_messages[:1])
        asked = {call["id"] or id(call) for reply in replies for call in reply["tool_calls"]}
        return max(len(asked), sum(span.kind == "TOOL" for span in self.spans))

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(call.model for call in self._main_calls if call.model))

    def usage(self) -> Counter[str]:
        usage: Counter[str] = Counter()
        usage.update(self.totals)
        for span in self.spans:
            usage.update(span.usage)
        return usage

    def with_tokens_from(self, others: Usage, *, shown_elsewhere: bool) -> "NativeRun":
        """`others` is what another source counts. It is used only where the spans count nothing."""
        if shown_elsewhere:
            for span in self.spans if others else ():
                leave_uncounted(span)
            return self
        return self if self.has_tokens or not self.spans else NativeRun(self.spans, others)

    @property
    def has_tokens(self) -> bool:
        return any(map(has_tokens, self.spans))

    @property
    def request(self) -> str:
        asked = (root.input for root in reversed(self._roots) if isinstance(root.input, str))
        return next(asked, "") or "\n\n".join(self.opening.requests if self.opening else ())

    def final_text(self) -> str:
        """The outermost span's text, else the main agent's last reply. Empty if it never ended."""
        root = next(iter(self._roots), None)
        if root and not root.went_well:
            return ""
        said = root and (root.output or _last_text(root.output_messages))
        if said and isinstance(said, str):
            return said
        last = self._main_calls[-1] if self._main_calls else None
        # Other instrumentations give a graph's whole state as its output.
        if said and not (last and isinstance(said, dict) and "messages" in said):
            return as_text(said)
        if not (last and last.went_well) or any(call.kind == "TOOL" for call in last.ancestors()):
            return ""
        if last.output_messages:
            return _last_text(last.output_messages[:1])
        return last.output if isinstance(last.output, str) else ""

    def own_steps(self) -> list[Step]:
        """The main agent's tool calls and its answer, for what looks at an agent's habits."""
        tools = [span for span in self.spans if span.kind == "TOOL"]
        calls = [
            ToolCall(
                id=None,
                name=tool.attributes.get("tool.name") or tool.name,
                arguments=structured(tool.input),
                extra={},
                error=None if tool.went_well else tool.error or "The tool failed.",
            )
            for tool in sorted(_least_nested(tools), key=lambda tool: tool.start)
        ]
        steps = [Step(source="agent", message=Content(""), calls=[call]) for call in calls]
        if answer := self.final_text():
            steps.append(Step(source="agent", message=Content(answer), answer=answer))
        return steps

    @cached_property
    def opening(self) -> Opening | None:
        """None if the spans hold no prompts, which some libraries record only on request."""
        first = next(iter(self._main_calls), None)
        if not (first and first.input_messages) or first.repeats:
            return None
        before = list(takewhile(lambda each: each["role"] != "assistant", first.input_messages))
        system = takewhile(lambda each: each["role"] in ("system", "developer"), before)
        requests = [each["content"] or "" for each in before if each["role"] == "user"]
        return Opening(
            agent_version=None,
            tools=first.tools,
            system_messages=[each["content"] or "" for each in system],
            user_message=next(iter(requests), ""),
            requests=requests,
            model=first.model if first.went_well else None,
        )


def _least_nested(calls: list[NativeSpan]) -> list[NativeSpan]:
    """The main agent's: without those of subagents and tools, unless there are no others."""

    def depth(call: NativeSpan) -> tuple[int, int]:
        kinds = [span.kind for span in call.ancestors()]
        return kinds.count("TOOL"), max(1, kinds.count("AGENT"))

    depths = list(map(depth, calls))
    least = min(depths, default=None)
    return [call for call, its in zip(calls, depths, strict=True) if its == least]


def _last_text(messages: list[Message]) -> str:
    """A reply that calls a tool is no answer."""
    return (messages[-1]["content"] or "") if messages and not messages[-1]["tool_calls"] else ""
