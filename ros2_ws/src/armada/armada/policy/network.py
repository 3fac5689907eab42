"""An ONNX model on one thread, with its recurrent state."""

import numpy as np
import onnxruntime

from armada.arrays import Floats
from armada.errors import ConfigError

_SILENT = 4  # Errors are raised; onnxruntime need not print them too.


def open_session(model: bytes, name: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _SILENT
    try:
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class.
        raise ConfigError(f"onnxruntime cannot load {name}: {error} Export it again.") from None


class NoNetwork:
    """In a folder that holds a plain controller."""

    def reset(self) -> None:
        return

    def __call__(self, observation: Floats) -> Floats:
        return np.zeros(0)


class Network:
    """The first input is the observation, and the first output the action.

    `state` names, for each further input, the output that becomes its next value.
    """

    def __init__(self, model: bytes, state: dict[str, str], name: str) -> None:
        self._session = session = open_session(model, name)
        self.metadata: dict[str, str] = session.get_modelmeta().custom_metadata_map
        ports, outputs = session.get_inputs(), [port.name for port in session.get_outputs()]
        described = ", ".join(f"{port.name} {port.type} {port.shape}" for port in ports)
        further = {port.name for port in ports[1:]}
        paired = further == state.keys() and set(state.values()) <= set(outputs[1:])
        if not paired or {port.type for port in ports} != {"tensor(float)"}:
            raise ConfigError(
                f"{name} takes {described}, and gives {', '.join(outputs)}. It needs one float "
                "observation, and `state` must pair each further input with an output."
            )
        inputs = {
            port.name: np.zeros([n if isinstance(n, int) else 1 for n in port.shape], np.float32)
            for port in ports
        }
        wanted = [outputs[0], *state.values()]
        try:
            results = dict(zip(wanted, session.run(wanted, inputs), strict=True))
        except Exception as error:  # As above.
            raise ConfigError(f"{name} does not run on {described}: {error}") from None
        self._state = [(inputs[taken], results[given]) for taken, given in state.items()]
        if any(taken.shape != given.shape for taken, given in self._state):
            raise ConfigError(f"`state` pairs ports of {name} that differ in shape. Correct it.")
        # Bound buffers spare each step the checks and copies of `session.run`.
        self._binding = session.io_binding()
        for bind, arrays in (
            (self._binding.bind_input, inputs),
            (self._binding.bind_output, results),
        ):
            for port, array in arrays.items():
                bind(port, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
        self._input, self._output = inputs[ports[0].name].ravel(), results[outputs[0]].ravel()
        self.input_size, self.output_shape = self._input.size, results[outputs[0]].shape

    def reset(self) -> None:
        for taken, _ in self._state:
            taken[...] = 0

    def __call__(self, observation: Floats) -> Floats:
        """A chunk comes as one row, step after step."""
        self._input[...] = observation
        self._session.run_with_iobinding(self._binding)
        for taken, given in self._state:
            taken[...] = given
        return self._output.astype(float)
