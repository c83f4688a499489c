"""Choose between an image and the stand-in that was built for it."""

from docker.errors import APIError, ImageNotFound

from phoenix_harbor_fakes.containers.engine import ContainerError, engine


def stand_in_name(image: str) -> str:
    return f"phoenix-harbor-stand-in-{image.rpartition('/')[2]}"


def is_present(image: str) -> bool:
    try:
        engine().images.get(image)
    except ImageNotFound:
        return False
    return True


def obtain(image: str) -> bool:
    """Pull the image unless it is here. False if it cannot be pulled."""
    if not is_present(image):
        try:
            engine().images.pull(image)
        except APIError:
            return False
    return True


def usable(image: str) -> str:
    if obtain(image):
        return image
    if is_present(stand_in := stand_in_name(image)):
        return stand_in
    raise ContainerError(
        f"The image {image} is not here and cannot be pulled. Name another with "
        "STACK_PHOENIX_IMAGE or STACK_POSTGRES_IMAGE, or build stand-ins with `make images` "
        "in a checkout of phoenix-harbor."
    )
