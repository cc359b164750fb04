#include "transport/mpi/plugin_collectives.h"

#include <stdlib.h>

#include "core/data/kernels.h"
#include "transport/mpi/plugin_internal.h"

enum { GROUP_TAG = 32767, NARROW_TYPES = 2, COMBINING_OPS = SHK_OP_AVG };

struct shk_mpi_group {
  MPI_Comm communicator;
  MPI_Op narrow_ops[NARROW_TYPES][COMBINING_OPS]; /* for half and bfloat16, which MPI lacks */
};

/* MPI gives its user functions no context, so each type and operation has one of its own. */
#define USER_FUNCTION(name, type, op)                                            \
  static void name(void *in, void *in_out, int *count, MPI_Datatype *datatype) { \
    (void)datatype;                                                              \
    shk_kernels()->types[type].combine[op](in_out, in_out, in, (size_t)*count);  \
  }

#define USER_FUNCTIONS(name, type)                                                                \
  USER_FUNCTION(name##_sum, type, SHK_OP_SUM)                                                     \
  USER_FUNCTION(name##_prod, type, SHK_OP_PROD)                                                   \
  USER_FUNCTION(name##_max, type, SHK_OP_MAX)                                                     \
  USER_FUNCTION(name##_min, type, SHK_OP_MIN)                                                     \
  static MPI_User_function *const name##_functions[COMBINING_OPS] = {[SHK_OP_SUM] = name##_sum,   \
                                                                     [SHK_OP_PROD] = name##_prod, \
                                                                     [SHK_OP_MAX] = name##_max,   \
                                                                     [SHK_OP_MIN] = name##_min}

USER_FUNCTIONS(half, SHK_TYPE_HALF);
USER_FUNCTIONS(bfloat16, SHK_TYPE_BFLOAT16);

static MPI_Datatype datatype_of(shk_type_t type) {
  const MPI_Datatype datatypes[SHK_TYPE_COUNT] = {
      [SHK_TYPE_INT8] = MPI_INT8_T,   [SHK_TYPE_UINT8] = MPI_UINT8_T,
      [SHK_TYPE_INT32] = MPI_INT32_T, [SHK_TYPE_UINT32] = MPI_UINT32_T,
      [SHK_TYPE_INT64] = MPI_INT64_T, [SHK_TYPE_UINT64] = MPI_UINT64_T,
      [SHK_TYPE_HALF] = MPI_UINT16_T, [SHK_TYPE_FLOAT] = MPI_FLOAT,
      [SHK_TYPE_DOUBLE] = MPI_DOUBLE, [SHK_TYPE_BFLOAT16] = MPI_UINT16_T,
  };
  return datatypes[type];
}

static MPI_Op op_of(const shk_mpi_group_t *group, const shk_mpi_call_t *call) {
  const MPI_Op native[COMBINING_OPS] = {[SHK_OP_SUM] = MPI_SUM,
                                        [SHK_OP_PROD] = MPI_PROD,
                                        [SHK_OP_MAX] = MPI_MAX,
                                        [SHK_OP_MIN] = MPI_MIN};
  const shk_op_t op = call->op == SHK_OP_AVG ? SHK_OP_SUM : call->op;
  if (call->type == SHK_TYPE_HALF || call->type == SHK_TYPE_BFLOAT16) {
    return group->narrow_ops[call->type == SHK_TYPE_HALF ? 0 : 1][op];
  }
  return native[op];
}

static void free_handles(shk_mpi_group_t *group) {
  for (int type = 0; type < NARROW_TYPES; type++) {
    for (int op = 0; op < COMBINING_OPS; op++) {
      if (group->narrow_ops[type][op] != MPI_OP_NULL) {
        (void)MPI_Op_free(&group->narrow_ops[type][op]);
      }
    }
  }
  if (group->communicator != MPI_COMM_NULL) {
    (void)MPI_Comm_free(&group->communicator);
  }
}

static void destroy_group(shk_mpi_group_t *group, bool abandoned) {
  if (!abandoned) {
    free_handles(group);
  }
  free(group);
}

static shk_status_t equip(shk_mpi_group_t *group, const int *members, int count,
                          shk_error_t *error) {
  for (int op = 0; op < COMBINING_OPS; op++) {
    TRY_MPI(error, MPI_Op_create, half_functions[op], 1, &group->narrow_ops[0][op]);
    TRY_MPI(error, MPI_Op_create, bfloat16_functions[op], 1, &group->narrow_ops[1][op]);
  }
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group chosen = MPI_GROUP_NULL;
  TRY_MPI(error, MPI_Comm_group, MPI_COMM_WORLD, &world);
  int code = MPI_Group_incl(world, count, members, &chosen);
  if (code == MPI_SUCCESS) {
    code = MPI_Comm_create_group(MPI_COMM_WORLD, chosen, GROUP_TAG, &group->communicator);
    (void)MPI_Group_free(&chosen);
  }
  (void)MPI_Group_free(&world);
  SHK_TRY(shk_mpi_check(code, SHK_ERR_SYSTEM, "making a communicator", error));
  TRY_MPI(error, MPI_Comm_set_errhandler, group->communicator, MPI_ERRORS_RETURN);
  return SHK_OK;
}

static shk_status_t create_group(const int *members, int count, shk_mpi_group_t **out,
                                 shk_error_t *error) {
  *out = NULL;
  shk_mpi_group_t *group = malloc(sizeof *group);
  if (group == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  group->communicator = MPI_COMM_NULL;
  for (int op = 0; op < COMBINING_OPS; op++) {
    group->narrow_ops[0][op] = MPI_OP_NULL;
    group->narrow_ops[1][op] = MPI_OP_NULL;
  }
  const shk_status_t status = equip(group, members, count, error);
  if (status != SHK_OK) {
    destroy_group(group, false);
    return status;
  }
  *out = group;
  return SHK_OK;
}

/* A buffer with a block for each rank, as MPI is to see one rank's part of it. */
typedef struct {
  int count;
  MPI_Datatype datatype;
} part_t;

static int post(const shk_mpi_group_t *group, const shk_mpi_call_t *call, part_t part,
                MPI_Request *request) {
  MPI_Comm comm = group->communicator;
  MPI_Datatype type = datatype_of(call->type);
  const void *in = call->in_place ? MPI_IN_PLACE : call->input;
  void *out = call->output;
  const int count = call->count;
  switch (call->collective) {
    case SHK_BROADCAST:
      return MPI_Ibcast(out, count, type, call->root, comm, request);
    case SHK_REDUCE:
      return MPI_Ireduce(in, out, count, type, op_of(group, call), call->root, comm, request);
    case SHK_ALL_REDUCE:
      return MPI_Iallreduce(in, out, count, type, op_of(group, call), comm, request);
    case SHK_REDUCE_SCATTER:
      return MPI_Ireduce_scatter_block(in, out, count, type, op_of(group, call), comm, request);
    case SHK_ALL_GATHER:
      return MPI_Iallgather(in, count, type, out, part.count, part.datatype, comm, request);
    case SHK_ALL2ALL:
      return MPI_Ialltoall(in, part.count, part.datatype, out, part.count, part.datatype, comm,
                           request);
    case SHK_GATHER:
      return MPI_Igather(in, count, type, out, part.count, part.datatype, call->root, comm,
                         request);
    case SHK_SCATTER:
      return MPI_Iscatter(call->input, part.count, part.datatype,
                          call->in_place ? MPI_IN_PLACE : out, count, type, call->root, comm,
                          request);
    case SHK_BARRIER:
      return MPI_Ibarrier(comm, request);
    default:
      return MPI_ERR_ARG;
  }
}

/* For a slice of each block. MPI keeps a freed datatype for as long as a call uses it. */
static int post_strided(const shk_mpi_group_t *group, const shk_mpi_call_t *call,
                        MPI_Request *request) {
  MPI_Datatype slice = MPI_DATATYPE_NULL;
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  int code = MPI_Type_contiguous(call->count, datatype_of(call->type), &slice);
  if (code != MPI_SUCCESS) {
    return code;
  }
  code = MPI_Type_create_resized(slice, 0, (MPI_Aint)call->stride, &spaced);
  (void)MPI_Type_free(&slice);
  if (code != MPI_SUCCESS) {
    return code;
  }
  code = MPI_Type_commit(&spaced);
  if (code == MPI_SUCCESS) {
    code = post(group, call, (part_t){1, spaced}, request);
  }
  (void)MPI_Type_free(&spaced);
  return code;
}

static shk_status_t start(shk_mpi_group_t *group, const shk_mpi_call_t *call,
                          shk_mpi_requests_t *pending, shk_fragment_t *fragment,
                          shk_error_t *error) {
  MPI_Request request = MPI_REQUEST_NULL;
  const int code =
      call->stride > (size_t)call->count * shk_type_size(call->type)
          ? post_strided(group, call, &request)
          : post(group, call, (part_t){call->count, datatype_of(call->type)}, &request);
  // codechecker_false_positive [optin.mpi.MPI-Checker] a call that failed made no request
  SHK_TRY(shk_mpi_check(code, SHK_ERR_SYSTEM, "starting it", error));
  // codechecker_false_positive [optin.mpi.MPI-Checker] the plug-in polls the request
  shk_mpi_requests_add_collective(pending, fragment, request);
  return SHK_OK;
}

const shk_mpi_collectives_t shk_mpi_collectives = {
    .create_group = create_group, .destroy_group = destroy_group, .start = start};
