"""A momentum observer: the torque that neither the motors nor the model explain."""

import numpy as np
from scipy.linalg.lapack import dposv

from armada.arrays import Flags, Floats
from armada.robot.model import ArmModel

_BANDWIDTH_RAD_S = 25.0
# Near a singularity a small torque could stand for any force, so the fit is damped.
_FIT_DAMPING = 0.05**2


class ContactObserver:
    """The estimate includes dry friction and errors in the gravity model."""

    def __init__(self, model: ArmModel, period_s: float) -> None:
        self._model, self._period_s = model, period_s
        self._velocity_rad_s = np.zeros_like(model.rest_rad)
        self.external_nm = np.zeros_like(model.rest_rad)
        # For each tool, the force [N] and then the moment [N m] on it, in the base frame's axes.
        self.wrench = np.zeros((len(model.base_from_tool), 6))
        self._damping = _FIT_DAMPING * np.eye(self.wrench.size)

    def update(self, velocity_rad_s: Floats, motor_nm: Floats, measured: Flags) -> None:
        """A joint that was not `measured` in this tick and the last keeps its estimate."""
        model = self._model
        impulse = model.mass @ ((velocity_rad_s - self._velocity_rad_s) * measured)
        impulse += (model.bias_nm - motor_nm - self.external_nm) * self._period_s
        self.external_nm = self.external_nm + _BANDWIDTH_RAD_S * impulse * measured
        self._velocity_rad_s = velocity_rad_s.copy()
        # The arms share no joint, so one solve serves both.
        jacobian = model.tool_jacobian.reshape(self.wrench.size, -1)
        wrench = dposv(jacobian @ jacobian.T + self._damping, jacobian @ self.external_nm)[1]
        self.wrench = wrench.reshape(-1, 6)
