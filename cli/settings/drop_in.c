#include "cli/settings/drop_in.h"

#include <inttypes.h>
#include <string.h>

#include "core/config/units.h"
#include "transport/collectives/collective.h"

#define COMM_ID "HCCL_COMM_ID"
#define RANK "HCCL_RANK"
#define RANKS "HCCL_NRANKS"

int shk_drop_in_arguments(const char *program, const char *implied[SHK_MOST_IMPLIED_ARGUMENTS]) {
  const char *slash = strrchr(program, '/');
  const char *name = slash == NULL ? program : slash + 1;
  implied[0] = "coll";
  if (strcmp(name, "hccl_demo") == 0) {
    implied[1] = "--style=hccl_demo";
    return 2;
  }
  implied[1] = "--style=nccl-tests";
  implied[2] = name;
  const char *suffix = strstr(name, "_perf");
  return suffix != NULL && shk_is_nccl_tests_suffix(suffix) ? 3 : 0;
}

static shk_status_t read_count(shk_env_t env, const char *name, uint32_t least, uint32_t most,
                               uint32_t *count, shk_error_t *error) {
  uint64_t value = 0;
  if (shk_parse_count(shk_env_get(env, name), least, most, &value, error) != SHK_OK) {
    shk_error_prefix(error, "%s", name);
    return SHK_ERR_INVALID;
  }
  *count = (uint32_t)value;
  return SHK_OK;
}

static shk_status_t require(shk_env_t env, const char *name, const char *because,
                            shk_error_t *error) {
  return shk_env_get(env, name) != NULL
             ? SHK_OK
             : SHK_FAIL(error, SHK_ERR_INVALID, "%s is set, but %s is not", because, name);
}

static shk_status_t start_without_mpi(shk_where_t *where, shk_env_t env, shk_error_t *error) {
  if (where->ranks == 0) {
    SHK_TRY(require(env, RANKS, RANK, error));
    SHK_TRY(read_count(env, RANKS, 1, SHK_MAX_RANKS, &where->ranks, error));
  }
  SHK_TRY(read_count(env, RANK, 0, where->ranks - 1, &where->comm_rank, error));
  where->comm_id = shk_env_get(env, COMM_ID);
  return where->ranks == 1 ? SHK_OK : require(env, COMM_ID, RANK, error);
}

/* HCCL_RANK beats a launcher, which may have started only the script that sets it. */
static shk_status_t apply_hccl_demo(shk_settings_t *settings, shk_env_t env, uint32_t launched,
                                    shk_error_t *error) {
  shk_where_t *where = &settings->where;
  if (where->hosts != NULL && where->ranks == 0 && where->ranks_per_node == 0) {
    where->ranks_per_node = settings->coll.node_ranks;
  }
  if (where->hosts != NULL || where->local || shk_env_get(env, "SHAKEDOWN_COORDINATOR") != NULL ||
      (settings->coll.mpi && launched > 0)) {
    return SHK_OK;
  }
  if (shk_env_get(env, RANK) != NULL) {
    return settings->coll.mpi
               ? SHK_FAIL(error, SHK_ERR_INVALID,
                          "%s asks for MPI, but " RANK " is set and no MPI launcher started this",
                          shk_settings_source(settings, &settings->coll.mpi).text)
               : start_without_mpi(where, env, error);
  }
  if (launched > 0 || where->ranks > 0 || shk_env_get(env, RANKS) == NULL) {
    return SHK_OK;
  }
  /* Otherwise each node would run by itself, and pass. */
  SHK_TRY(shk_env_get(env, COMM_ID) == NULL ? SHK_OK : require(env, RANK, COMM_ID, error));
  return read_count(env, RANKS, 1, SHK_MAX_RANKS, &where->ranks, error);
}

/* A launch of one process may only have served to get onto a node, and there ask for ranks. */
static bool is_started(const shk_settings_t *settings, shk_env_t env, uint32_t launched) {
  const shk_where_t *where = &settings->where;
  const bool asks_for_ranks = where->hosts != NULL || where->exclude != NULL || where->ranks > 1 ||
                              where->ranks_per_node > 1 ||
                              shk_transport_find(settings->transport)->needs_mpi_launch;
  const bool is_by_hand = where->comm_id != NULL ||
                          (!where->local && shk_env_get(env, "SHAKEDOWN_COORDINATOR") != NULL);
  return launched > 1 || is_by_hand || (launched == 1 && !asks_for_ranks);
}

/* nccl-tests has a rank for each GPU of each thread; here each is a process. */
static shk_status_t multiply_ranks(shk_settings_t *settings, shk_env_t env, uint32_t launched,
                                   shk_error_t *error) {
  shk_where_t *where = &settings->where;
  const shk_coll_options_t *options = &settings->coll;
  const uint64_t times = (uint64_t)options->gpus * options->threads;
  const bool started = is_started(settings, env, launched);
  /* Without -g one machine gets two ranks, but all_reduce_perf -g 1 may have only one GPU. */
  const bool asks_for_one = !started && options->style == SHK_STYLE_NCCL_TESTS &&
                            shk_settings_given(settings, &options->gpus);
  if (times == 1 && !asks_for_one) {
    return SHK_OK;
  }
  const shk_phrase_t source =
      shk_settings_source(settings, options->gpus > 1 ? &options->gpus : &options->threads);
  if (started && shk_transport_find(settings->transport)->needs_mpi_launch) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "%s cannot be honoured over MPI in ranks that are already started: have the "
                    "launcher start %" PRIu64 " times as many, and leave it out",
                    source.text, times);
  }
  const uint32_t per_node =
      where->ranks == 0 ? SHK_MAX(where->ranks_per_node, 1U) : where->ranks_per_node;
  if (times * SHK_MAX(where->ranks, per_node) > SHK_MAX_RANKS) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s: that is past the limit of %d ranks", source.text,
                    SHK_MAX_RANKS);
  }
  if (started) {
    where->ranks_per_process = (uint32_t)times;
  } else {
    where->ranks *= (uint32_t)times;
    where->ranks_per_node = per_node * (uint32_t)times;
  }
  return SHK_OK;
}

/* An empty variable normally counts as unset. Here that would silently put all ranks in one
 * group. */
static shk_status_t refuse_empty_split(const shk_settings_t *settings, shk_env_t env,
                                       shk_error_t *error) {
  for (; *env != NULL && !shk_settings_given(settings, &settings->coll.split); env++) {
    if (strcmp(*env, "NCCL_TESTS_SPLIT=") == 0) {
      return SHK_FAIL(error, SHK_ERR_INVALID,
                      "NCCL_TESTS_SPLIT is empty: give a rule such as 'MOD 8', or unset it");
    }
  }
  return SHK_OK;
}

shk_status_t shk_drop_in_apply(shk_settings_t *settings, shk_env_t env, uint32_t launched,
                               shk_error_t *error) {
  if (settings->coll.mpi && strcmp(settings->transport, "auto") == 0) {
    settings->transport = "mpi";
  }
  SHK_TRY(refuse_empty_split(settings, env, error));
  const char *first_gpu = shk_env_get(env, "NCCL_TESTS_DEVICE");
  if (first_gpu != NULL && strcmp(first_gpu, "0") != 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "NCCL_TESTS_DEVICE cannot be honoured: choose GPUs with CUDA_VISIBLE_DEVICES");
  }
  SHK_TRY(apply_hccl_demo(settings, env, launched, error));
  return multiply_ranks(settings, env, launched, error);
}
