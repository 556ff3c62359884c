"""Programs written the way scientists write NumPy, with no JIT in mind."""

from . import dynamics, elementwise, everyday, interpreted, learning, loops, stencils
from .workload import Workload

WORKLOADS: dict[str, Workload] = {
    workload.name: workload
    for topic in (elementwise, learning, stencils, dynamics, everyday, interpreted, loops)
    for workload in topic.WORKLOADS
}
