/* A result's figures, sorted into tracks: those of one track are of the same work. */
#ifndef CORE_BASELINE_TRACKS_H
#define CORE_BASELINE_TRACKS_H

#include "core/baseline/directory.h"
#include "core/report/members.h"

SHK_BEGIN_DECLS

typedef enum { SHK_FAMILY_NETWORK, SHK_FAMILY_DEVICES, SHK_FAMILY_COLLECTIVES } shk_family_t;
enum { SHK_FAMILY_COUNT = SHK_FAMILY_COLLECTIVES + 1 };

#define SHK_ANY_BYTES UINT64_MAX

/* The run that a row came from. Only those of a merge differ. */
typedef struct {
  uint32_t run;     /* below the tracks' `run_count` */
  uint32_t hosts;   /* that have a network figure in the row */
  uint64_t started; /* grows with the time; 0 if the row does not say */
  json_t *file;     /* the row's own, or NULL */
} shk_provenance_t;

/* The figures are scores, of which more is better: a time is turned over. */
typedef struct {
  uint32_t host; /* of the result; 0 for a collective */
  uint64_t part; /* a device's number, or a collective's bytes */
  float usual;
  float best;
  float scatter; /* of the readings' logarithms */
  uint32_t readings;
  shk_provenance_t from;
} shk_figure_t;

typedef struct {
  shk_family_t family;
  char what[96]; /* "tx bandwidth", "gemm fp32", "all_reduce (float, sum) of 8 ranks" */
  char rail[64];
  char work[96];  /* a device's back end, and the size of its work */
  char model[96]; /* of a device, or how many nodes a collective spans; if the result says */
  char unit[16];
  uint64_t bytes; /* of a message or of a memtest; or SHK_ANY_BYTES */
  shk_direction_t direction;
  bool is_time;
  bool is_cpu;
  bool is_coarse;     /* the result has one figure for all its hosts */
  bool keeps_slowest; /* of a device's links; otherwise its best NUMA node counts */
  bool is_mixed;      /* its figures are not all of one run */

  shk_figure_t *figures; /* by host and part */
  size_t count;
  size_t capacity;
} shk_track_t;

typedef struct {
  shk_track_t *items; /* bandwidths before latencies */
  size_t count;
  size_t capacity;
  size_t contended; /* figures that were left out, since other work took the CPUs */
  size_t unordered; /* figures that differ between runs, of which none is known to be the last */
  uint32_t run_count;
  bool out_of_memory;
} shk_tracks_t;

/* Rows that make no sense are passed over. */
shk_tracks_t shk_tracks_read(const shk_result_t *result, const shk_directory_t *directory,
                             shk_family_t family);
void shk_tracks_free(shk_tracks_t *tracks);

/* For the reader: adds a figure to the track that is the same as `wanted`; and after the last,
 * sorts them and makes one of those that have the same subject: the latest run's. */
void shk_tracks_add(shk_tracks_t *tracks, const shk_track_t *wanted, shk_figure_t figure);
void shk_tracks_settle(shk_tracks_t *tracks);
bool shk_tracks_are_same(const shk_track_t *a, const shk_track_t *b);

/* NULL if it has none. */
const shk_figure_t *shk_track_find(const shk_track_t *track, uint32_t host, uint64_t part);

/* From a score to the track's unit, and back. */
double shk_track_value(const shk_track_t *track, double score);

/* Whether a row of "collectives" is where that figure came from. */
bool shk_track_has_row(const shk_track_t *track, const shk_figure_t *figure, const json_t *row);

/* The digits of "2027-01-14T03:12:09Z", which grow with the time; 0 for a text of any other shape.
 */
uint64_t shk_moment_of(const char *text);

/* What an option was set to in the result's run, or "". */
const char *shk_result_setting(const shk_result_t *result, const char *option);

SHK_END_DECLS

#endif
