/* A node's accelerators, of any vendor, and which of them this process may hand to a test.
 * It is all read from files, so no vendor's library is needed and a broken driver cannot hang it.
 */
#ifndef CLI_CHECKS_SUITE_RUNNER_ACCELERATORS_H
#define CLI_CHECKS_SUITE_RUNNER_ACCELERATORS_H

#include "cli/settings/settings.h"
#include "core/base/wire.h"
#include "gpu/node/vendors.h"

SHK_BEGIN_DECLS

enum {
  SHK_ACCELERATOR_NAME_SIZE = 64,
  SHK_DEVICE_LIST_SIZE = SHK_MAX_ACCELERATORS * SHK_ACCELERATOR_NAME_SIZE,
};

/* The accelerators of the vendor that has the most on this node. With none, the strings are "". */
typedef struct {
  char vendor[16];
  char variable[32]; /* the visibility variable that selects them */
  char masks[256];   /* the inherited ones, as "NAME=value"; or "" */
  uint32_t model;    /* the PCI vendor and device of the first */
  uint32_t present;  /* in the machine, whoever may use them */
  uint32_t count;    /* that we may use. Neuron counts cores, not chips. */
  uint32_t busy;     /* ours too, but in use by another process; last in `names` */
  char names[SHK_MAX_ACCELERATORS][SHK_ACCELERATOR_NAME_SIZE]; /* as the variable takes them */
} shk_accelerators_t;

/* `root` is the folder that holds sys and dev: "" for the real ones. */
void shk_accelerators_find(const char *root, shk_env_t env, shk_accelerators_t *out);

/* Marks the accelerator at `index` as busy, and moves the later ones up. */
void shk_accelerators_set_busy(shk_accelerators_t *accelerators, uint32_t index);

/* How many a test gets by default: the largest of 8, 4, 2 and 1 that fits, or 0. Busy ones count
 * too, or a test could pass on fewer devices than it is meant for. */
uint32_t shk_accelerators_default_count(const shk_accelerators_t *accelerators);

/* The variable's value for `count` of them, from `first` on. */
void shk_accelerators_list(const shk_accelerators_t *accelerators, uint32_t first, uint32_t count,
                           char list[SHK_DEVICE_LIST_SIZE]);

/* Appends "6 AMD accelerators; tests get HIP_VISIBLE_DEVICES=0,1,2,3 unless they ask...". */
void shk_accelerators_describe(const shk_accelerators_t *accelerators, shk_text_t *out);

/* A shk_codec_fn. */
void shk_accelerators_codec(shk_wire_t *wire, void *message);

SHK_END_DECLS

#endif
