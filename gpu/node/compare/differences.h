/* What a comparison of nodes found. */
#ifndef GPU_NODE_COMPARE_DIFFERENCES_H
#define GPU_NODE_COMPARE_DIFFERENCES_H

#include "core/base/map.h"
#include "gpu/node/inventory.h"

SHK_BEGIN_DECLS

enum { SHK_DIFFERENCE_TEXT_SIZE = 512 };

typedef enum {
  SHK_DIFFERENCE_NOTE,     /* worth knowing, and no fault */
  SHK_DIFFERENCE_MISMATCH, /* it lacks what its peers have */
  SHK_DIFFERENCE_HARDWARE, /* a part says that it is broken */
} shk_severity_t;

typedef struct {
  shk_severity_t severity;
  const char *cause; /* a fixed word, such as "count" or "pcie_width" */
  int32_t device;    /* if it is about one accelerator, which, in PCI order; else -1 */
  shk_part_kind_t kind;
  char part[SHK_PART_NAME_SIZE];      /* its name, if it is about one part; else "" */
  char down_port[SHK_PART_NAME_SIZE]; /* if it is about RDMA ports that are all down, the first */
  uint32_t down_ports;
  uint64_t count; /* these two only if parts are lacking */
  uint64_t due;
  char message[SHK_DIFFERENCE_TEXT_SIZE];
  uint32_t *nodes; /* one for a fault; for a note, all that it is true of */
  size_t node_count;
  size_t node_capacity;
} shk_difference_t;

/* Start from {0}. A failed allocation sets `failed`. */
typedef struct {
  shk_difference_t *items;
  size_t count;
  size_t capacity;
  shk_map_t index;
  bool failed;
} shk_differences_t;

/* Takes all but the nodes. Notes that say the same become one; so do a node's
 * faults of one cause, since a PCIe switch takes a GPU and a NIC with it. */
void shk_differences_add(shk_differences_t *differences, uint32_t node,
                         const shk_difference_t *difference);

void shk_differences_free(shk_differences_t *differences);

SHK_END_DECLS

#endif
