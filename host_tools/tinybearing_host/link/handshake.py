"""The first exchange with a board: what it is, what it runs, and the model to check it against."""

from tinybearing.model import Model, load_model, model_from_tflite, shipped_models
from tinybearing.protocol.description import DESCRIPTION_MAX_BYTES, Description
from tinybearing.protocol.messages import Greeting, Hello, Region, Reset, ResetCause
from tinybearing_compiler.errors import InputError, JobError
from tinybearing_compiler.graph.limits import MAX_MODEL_BYTES
from tinybearing_host.link import Link
from tinybearing_host.link.regions import expect, read_region

_RESET_CAUSES = {
    ResetCause.POWER: "power-on",
    ResetCause.PIN: "the reset pin",
    ResetCause.SOFTWARE: "a software request",
    ResetCause.WATCHDOG: "the watchdog, after a hang",
    ResetCause.FAULT: "a processor fault",
}


def greet(link: Link) -> tuple[Greeting, Description]:
    greeting = expect(Greeting, link.ask(Hello()))
    link.receive_bytes = greeting.receive_bytes
    try:
        if greeting.description_bytes > DESCRIPTION_MAX_BYTES or greeting.model_bytes > MAX_MODEL_BYTES:
            raise ValueError("it claims a model larger than any board holds")
        if not greeting.clock_hz:
            raise ValueError("it gives no clock rate")
        text = read_region(link, Region.DESCRIPTION, greeting.description_bytes)
        return greeting, Description.from_bytes(text)
    except ValueError as error:
        raise JobError(f"cannot understand the board on {link.line.port}: {error}") from error


def fetch_model(link: Link, greeting: Greeting, description: Description) -> Model | None:
    """The board's own copy; or where it has no room for one, the shipped model of that hash, if any."""
    if not greeting.model_bytes:
        shipped = map(load_model, shipped_models())
        return next((model for model in shipped if model.hash == description.model_hash), None)
    try:
        model = model_from_tflite(read_region(link, Region.MODEL, greeting.model_bytes))
    except InputError as error:
        raise JobError(
            f"cannot verify this board ({error}): flash it again, or pass `verify=False`"
        ) from error
    if Description.of(model) != description:
        raise JobError("the model in the board's flash is not the one it describes: run `tinybearing flash`")
    return model


def describe_reset(reset: Reset) -> str:
    text = _RESET_CAUSES[reset.cause]
    if reset.cause != ResetCause.FAULT:
        return text
    return (
        f"{text} (PC 0x{reset.program_counter:08x}, LR 0x{reset.link_register:08x}, "
        f"CFSR 0x{reset.fault_status:08x}, address 0x{reset.fault_address:08x})"
    )
