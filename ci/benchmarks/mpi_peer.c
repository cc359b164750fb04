/* usage: mpi_peer Allreduce|Allgather|Alltoall|Bcast BYTES WARM_UPS ITERATIONS
 *
 * What `IMB-MPI1 -sync off` measures, for Open MPI, which the packaged IMB cannot run on: calls
 * back to back on the same buffers, and the mean over the ranks of the time of one. As there, BYTES
 * is what one rank gives to one other. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 1 << 30 };

typedef struct {
  float *input;
  float *output;
  int count;
} buffers_t;

typedef int call_fn(const buffers_t *buffers);

static int all_reduce(const buffers_t *buffers) {
  return MPI_Allreduce(buffers->input, buffers->output, buffers->count, MPI_FLOAT, MPI_SUM,
                       MPI_COMM_WORLD);
}

static int all_gather(const buffers_t *buffers) {
  return MPI_Allgather(buffers->input, buffers->count, MPI_FLOAT, buffers->output, buffers->count,
                       MPI_FLOAT, MPI_COMM_WORLD);
}

static int all_to_all(const buffers_t *buffers) {
  return MPI_Alltoall(buffers->input, buffers->count, MPI_FLOAT, buffers->output, buffers->count,
                      MPI_FLOAT, MPI_COMM_WORLD);
}

static int broadcast(const buffers_t *buffers) {
  return MPI_Bcast(buffers->input, buffers->count, MPI_FLOAT, 0, MPI_COMM_WORLD);
}

static call_fn *find_call(const char *name) {
  static const struct {
    const char *name;
    call_fn *call;
  } calls[] = {{"Allreduce", all_reduce},
               {"Allgather", all_gather},
               {"Alltoall", all_to_all},
               {"Bcast", broadcast}};
  for (size_t i = 0; i < sizeof calls / sizeof calls[0]; i++) {
    if (strcmp(name, calls[i].name) == 0) {
      return calls[i].call;
    }
  }
  return NULL;
}

/* 0 for anything but a number from 1 to MOST. */
static int parse_count(const char *text) {
  char *end = NULL;
  const long count = strtol(text, &end, 10);
  return *end == '\0' && count > 0 && count <= MOST ? (int)count : 0;
}

/* Every page is written, or reads would all hit the kernel's one page of zeros. */
static float *make_buffer(size_t count) {
  float *buffer = malloc(count * sizeof *buffer);
  for (size_t i = 0; buffer != NULL && i < count; i++) {
    buffer[i] = (float)(i % 1000);
  }
  return buffer;
}

/* MPI's default handler ends the job on any error, so no call's result is looked at. */
static double seconds_per_call(call_fn *call, const buffers_t *buffers, int iterations) {
  (void)MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int i = 0; i < iterations; i++) {
    (void)call(buffers);
  }
  return (MPI_Wtime() - start) / iterations;
}

static int measure(call_fn *call, int count, int warm_ups, int iterations) {
  int rank = 0;
  int ranks = 1;
  (void)MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  (void)MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const size_t room = (size_t)count * (size_t)ranks;
  const buffers_t buffers = {make_buffer(room), make_buffer(room), count};
  const int status = buffers.input != NULL && buffers.output != NULL ? EXIT_SUCCESS : EXIT_FAILURE;
  if (status == EXIT_SUCCESS) {
    (void)seconds_per_call(call, &buffers, warm_ups);
    const double own = seconds_per_call(call, &buffers, iterations);
    double sum = 0;
    (void)MPI_Reduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) {
      (void)printf("time\t%.3f\n", sum / ranks * 1e6);
    }
  }
  free(buffers.input);
  free(buffers.output);
  return status;
}

int main(int argc, char **argv) {
  call_fn *call = argc == 5 ? find_call(argv[1]) : NULL;
  const int count = call != NULL ? parse_count(argv[2]) / (int)sizeof(float) : 0;
  const int iterations = count > 0 ? parse_count(argv[4]) : 0;
  const int warm_ups = iterations > 0 ? parse_count(argv[3]) : 0;
  if (warm_ups == 0) {
    (void)fputs("usage: mpi_peer COLLECTIVE BYTES WARM_UPS ITERATIONS\n", stderr);
    return EXIT_FAILURE;
  }
  (void)MPI_Init(NULL, NULL);
  const int status = measure(call, count, warm_ups, iterations);
  if (status != EXIT_SUCCESS) {
    (void)MPI_Abort(MPI_COMM_WORLD, status);
  }
  (void)MPI_Finalize();
  return status;
}
