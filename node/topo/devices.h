/* The CPUs that are local to a GPU or a network card. `sysfs` is "/sys", except in tests. Each
 * function sets `cpus`, or returns -1 if the kernel knows no such device. */
#ifndef WEFT_NODE_TOPO_DEVICES_H
#define WEFT_NODE_TOPO_DEVICES_H

#include <hwloc.h>

/* NVIDIA's and AMD's GPUs, counted from 0 in the order of the PCI bus, as Slurm counts them. */
int devices_near_gpu(const char *sysfs, const char *number, hwloc_bitmap_t cpus);

/* By a name such as "ib0", "mlx5_0" or, with a port, "mlx5_0:1". */
int devices_near_card(const char *sysfs, const char *name, hwloc_bitmap_t cpus);

#endif
