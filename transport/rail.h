/* One NIC or port of a node, through which it reaches the others. */
#ifndef TRANSPORT_RAIL_H
#define TRANSPORT_RAIL_H

#include "core/base/wire.h"

SHK_BEGIN_DECLS

enum { SHK_MAX_RAILS = 32, SHK_RAIL_NAME_SIZE = 64 };

typedef struct {
  char name[SHK_RAIL_NAME_SIZE];   /* as the operator knows it: "mlx5_2", "fab0", "shm", "mpi" */
  char subnet[SHK_RAIL_NAME_SIZE]; /* "10.232.0.0/24", or "" */
  char pci[16];                    /* "0000:1a:00.0", or "" */
  uint64_t rated_bits_per_second;  /* 0 if not known */
  /* With device memory, a rail is one GPU's way out, and its name is as in "mlx5_2/gpu3". */
  char nic[SHK_RAIL_NAME_SIZE]; /* the name without the GPU; "" with host memory */
  uint32_t gpu;
  uint32_t turn; /* among the rails that share the NIC */
  bool is_busy;  /* another job is using the GPU, so the rail must not be opened */
} shk_rail_t;

static inline const char *shk_rail_nic(const shk_rail_t *rail) {
  return rail->nic[0] != '\0' ? rail->nic : rail->name;
}

void shk_rail_codec(shk_wire_t *wire, void *message);

SHK_END_DECLS

#endif
