/* One NIC or port of a node, through which it reaches the others. */
#ifndef TRANSPORT_RAIL_H
#define TRANSPORT_RAIL_H

#include "core/base/wire.h"

SHK_BEGIN_DECLS

enum { SHK_MAX_RAILS = 64, SHK_RAIL_NAME_SIZE = 64, SHK_RAIL_ADDRESS_SIZE = 48 };

typedef struct {
  char name[SHK_RAIL_NAME_SIZE];   /* as the operator knows it: "mlx5_2", "fab0", "shm", "mpi" */
  char subnet[SHK_RAIL_NAME_SIZE]; /* "10.232.0.0/24", or "" */
  char address[SHK_RAIL_ADDRESS_SIZE]; /* its IP address or GID, or "" */
  char pci[16];                        /* "0000:1a:00.0", or "" */
  uint64_t rated_bits_per_second;      /* 0 if not known */
  /* With device memory, a rail is one GPU and its NIC, and its name is as in "mlx5_2/gpu3". */
  char nic[SHK_RAIL_NAME_SIZE]; /* the name without the GPU; "" with host memory */
  uint32_t gpu;
  uint32_t turn; /* its index among the rails that share the NIC */
  bool is_extra; /* no GPU chose the NIC, so it borrows one */
  bool is_busy;  /* another job is using the GPU, so the rail must not be opened */
  /* A port that is down is listed so that it can be reported, and must not be opened. */
  bool is_down;
  bool is_spare; /* it is down, and the node shows no sign that it was ever in use */
  bool lacks_driver;
  /* "" if it is healthy; else "DOWN (Polling)" or, of one that still works, "degraded (...)". */
  char state[48];
} shk_rail_t;

static inline const char *shk_rail_nic(const shk_rail_t *rail) {
  return rail->nic[0] != '\0' ? rail->nic : rail->name;
}

static inline bool shk_rail_is_healthy(const shk_rail_t *rail) {
  return !rail->is_down && rail->state[0] == '\0';
}

void shk_rail_codec(shk_wire_t *wire, void *message);

/* Lists of names are separated by commas or spaces, as --rails takes them. */
bool shk_rail_list_next(const char **rest, char name[SHK_RAIL_NAME_SIZE]); /* false at its end */
bool shk_rail_list_has(const char *list, const char *name);
bool shk_rail_list_has_port(const char *list, const char *device, uint32_t port); /* "mlx4_0:2" */
void shk_rail_list_add(char *list, size_t size, const char *name);                /* only once */

SHK_END_DECLS

#endif
