/* The part of the PMIx standard's ABI that we use, declared here so that the build needs no PMIx.
 * ci/check-headers compares it with the real pmix.h. */
#ifndef CLI_LAUNCH_RENDEZVOUS_PMIX_ABI_H
#define CLI_LAUNCH_RENDEZVOUS_PMIX_ABI_H

#include <stddef.h>
#include <stdint.h>

#define SHK_PMIX_PERSISTENCE_KEY "pmix.persist"

enum {
  PMIX_SUCCESS = 0,
  PMIX_ERR_NOT_FOUND = -46,
  PMIX_STRING = 3,
  PMIX_PERSIST = 30,
  PMIX_PERSIST_FIRST_READ = 1,
};

typedef struct {
  char job[256];
  uint32_t rank;
} pmix_proc_t;

typedef struct {
  uint16_t type;
  union {
    char *string;
    uint8_t persist;
    void *widest[3];
  } data;
} pmix_value_t;

typedef struct {
  char key[512];
  uint32_t flags;
  pmix_value_t value;
} pmix_info_t;

typedef struct {
  pmix_proc_t publisher;
  char key[512];
  pmix_value_t value;
} pmix_pdata_t;

typedef struct {
  int (*PMIx_Init)(pmix_proc_t *self, pmix_info_t *info, size_t count);
  int (*PMIx_Publish)(const pmix_info_t *info, size_t count);
  int (*PMIx_Lookup)(pmix_pdata_t *data, size_t data_count, const pmix_info_t *info, size_t count);
  int (*PMIx_Finalize)(const pmix_info_t *info, size_t count);
} pmix_t;

#endif
