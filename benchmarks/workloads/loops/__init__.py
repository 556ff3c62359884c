"""Programs whose time goes to loops over slices and elements, each at a small and a large size."""

from . import algebra, grids, networks, sequences, tables

WORKLOADS = [
    workload
    for topic in (algebra, grids, tables, sequences, networks)
    for workload in topic.WORKLOADS
]
