/* What a run found. Checks add to it; only the writers turn it into text. */
#ifndef CORE_REPORT_RESULT_H
#define CORE_REPORT_RESULT_H

#include <jansson.h>

#include "core/base/status.h"
#include "core/base/text.h"

SHK_BEGIN_DECLS

typedef enum { SHK_VERDICT_PASS, SHK_VERDICT_FAIL, SHK_VERDICT_INCOMPLETE } shk_verdict_t;

typedef enum {
  SHK_CHECK_PASS,
  SHK_CHECK_FAIL,
  SHK_CHECK_SKIPPED,
  SHK_CHECK_INCOMPLETE,
} shk_check_status_t;

typedef enum {
  SHK_KIND_NODE,
  SHK_KIND_LINK,
  SHK_KIND_SWITCH,
  SHK_KIND_DEVICE,
  SHK_KIND_CLUSTER,
} shk_kind_t;

typedef enum {
  SHK_FAULT_SLOW,
  SHK_FAULT_CORRUPT,
  SHK_FAULT_UNREACHABLE,
  SHK_FAULT_MISMATCH,
  SHK_FAULT_HARDWARE,
} shk_fault_t;

typedef enum {
  SHK_DIRECTION_NONE,
  SHK_DIRECTION_TX,
  SHK_DIRECTION_RX,
  SHK_DIRECTION_BOTH,
} shk_direction_t;

typedef enum {
  SHK_HOST_UNTESTED,
  SHK_HOST_HEALTHY,
  SHK_HOST_AFFECTED, /* not at fault itself, but behind a faulty switch or in a slow cluster */
  SHK_HOST_FAULTY,   /* named by a finding of a node, a device or a link */
} shk_host_state_t;

/* A node, or one of the ranks of a run on a single node. */
typedef struct {
  char *label; /* "node06", or "node06/2" */
  char *node;  /* NULL for a rank that never said where it is */
  bool measured;
  bool missed;   /* some check did not finish with it */
  bool left_out; /* by the user, so it may stay untested in a run that passes */
  shk_host_state_t blame;
} shk_host_t;

typedef struct {
  char name[32];
  char summary[128];           /* what it covered */
  char reason[SHK_ERROR_SIZE]; /* why it was skipped or is incomplete */
  shk_check_status_t status;
  double seconds;
  json_t *files; /* in a merge, an array of the names of those that it came from; else NULL */
} shk_check_t;

typedef struct {
  shk_kind_t kind;
  shk_fault_t fault;
  uint32_t *hosts; /* indexes into the result's */
  uint32_t host_count;
  char name[80]; /* of a switch, or of the node whose ranks the hosts are; shown in their place */
  char alternative[80]; /* another switch, which the evidence cannot tell from that one; or "" */
  char rail[64];
  shk_direction_t direction;
  bool has_device;
  uint32_t device;
  char unit[16]; /* "" if there are no figures */
  double measured;
  double expected;
  char message[SHK_ERROR_SIZE];
  char *retest;     /* a command that shows it again, or NULL */
  json_t *evidence; /* an object of what a vendor will ask for, or NULL */
  json_t *files;    /* as a check's */
} shk_finding_t;

/* Start from {0}. A failed allocation sets `out_of_memory`, and the run is then incomplete. */
typedef struct {
  shk_host_t *hosts;
  uint32_t host_count;
  shk_check_t *checks;
  size_t check_count;
  shk_finding_t *findings;
  size_t finding_count;
  json_t *notes;    /* an array of texts, or NULL */
  json_t *sections; /* an object whose members go into result.json as they are, or NULL */

  char drill[128];   /* what was planted on purpose, or "" */
  char carrier[512]; /* what carried the data, or "" */
  shk_text_t tables; /* measurements for the terminal, shown before the verdict */
  char *folder;      /* where it is saved, or NULL */
  bool shows_files;  /* the text is for a person, so it may say where a merge's lines came from */

  const char *domain; /* that all nodes share; points into the first one's name, or is NULL */
  size_t host_capacity;
  size_t check_capacity;
  size_t finding_capacity;
  bool out_of_memory;
} shk_result_t;

void shk_result_add_host(shk_result_t *result, const char *label, const char *node);

/* Takes over the files. */
void shk_result_add_check(shk_result_t *result, const shk_check_t *check);

/* Copies the hosts and the retest command, and takes over the evidence and the files. */
void shk_result_add_finding(shk_result_t *result, const shk_finding_t *finding);

/* Its hosts stay blamed: this is for a finding that has become part of another. */
void shk_result_drop_finding(shk_result_t *result, size_t index);

/* Of the findings from `first` on, merges into one those that are the same on every rail. */
void shk_result_merge_rails(shk_result_t *result, size_t first, uint32_t rail_count);

/* Something worth knowing that is no fault. */
void shk_result_note(shk_result_t *result, const char *format, ...) SHK_PRINTF(2, 3);

/* These take over the value, which may be NULL from a failed allocation. The first sets a section;
 * the second adds a row to one that is an array. */
void shk_result_set_section(shk_result_t *result, const char *name, json_t *value);
void shk_result_add_row(shk_result_t *result, const char *name, json_t *row);

/* A pass means that something was tested, and that nothing was left unfinished. */
shk_verdict_t shk_result_verdict(const shk_result_t *result);
shk_host_state_t shk_result_host_state(const shk_result_t *result, uint32_t host);

/* Appends the nodes that are in that state, as a hostlist. A node is in the worst state of its
 * ranks. For display, a domain that all the result's nodes share is left off. */
void shk_result_list_nodes(const shk_result_t *result, shk_host_state_t state, bool for_display,
                           shk_text_t *out);

/* The same for some of the result's hosts. */
void shk_result_list_hosts(const shk_result_t *result, const uint32_t *hosts, uint32_t count,
                           bool for_display, shk_text_t *out);

/* How many characters to leave off the end of each node's name for display. */
size_t shk_result_shared_domain(const shk_result_t *result);

/* Appends a host's label without that many characters of its node's name. */
void shk_result_show_host(const shk_result_t *result, uint32_t host, size_t domain,
                          shk_text_t *out);

void shk_result_free(shk_result_t *result);

/* A JSON string of any bytes: those that are not UTF-8 become '?'. */
json_t *shk_json_text(const char *text);

SHK_END_DECLS

#endif
