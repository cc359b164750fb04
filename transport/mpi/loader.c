#include "transport/mpi/loader.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/text.h"
#include "transport/mpi/locate.h"

/* Where Intel MPI keeps its libfabric and the providers, from the folder of libmpi. */
static const struct {
  const char *library;
  const char *providers;
} intel_layouts[] = {
    {".", "."},
    {"../opt/mpi/libfabric/lib", "../opt/mpi/libfabric/lib/prov"},
    {"../../opt/mpi/libfabric/lib", "../../opt/mpi/libfabric/lib/prov"},
    {"../../libfabric/lib", "../../libfabric/lib/prov"},
};

/* Intel MPI finds these only through variables that its vars.sh sets. Without them it aborts. */
static void set_intel_variables(const char *libmpi) {
  const char *slash = strrchr(libmpi, '/');
  if (slash == NULL || getenv("FI_PROVIDER_PATH") != NULL ||
      getenv("I_MPI_OFI_LIBRARY_INTERNAL") != NULL) {
    return;
  }
  const int length = (int)(slash - libmpi);
  for (size_t i = 0; i < SHK_COUNT_OF(intel_layouts); i++) {
    char providers[PATH_MAX] = "";
    char file[PATH_MAX] = "";
    shk_format(providers, sizeof providers, "%.*s/%s", length, libmpi, intel_layouts[i].providers);
    shk_format(file, sizeof file, "%s/libtcp-fi.so", providers);
    if (access(file, R_OK) == 0) {
      shk_library_t libfabric = {0};
      // codechecker_intentional [concurrency-mt-unsafe] the control thread reads no variable
      (void)setenv("FI_PROVIDER_PATH", providers, 0);
      shk_format(file, sizeof file, "%.*s/%s/libfabric.so.1", length, libmpi,
                 intel_layouts[i].library);
      (void)shk_library_open_global(file, &libfabric, NULL);
      return;
    }
  }
}

typedef struct {
  shk_library_t *file;
  const char *plugin;
  shk_error_t first_failure;
} loading_t;

static bool try_loading(void *context, const shk_mpi_place_t *place) {
  loading_t *loading = context;
  loading->plugin = place->plugin;
  set_intel_variables(place->file);
  shk_error_t *error = loading->first_failure.text[0] == '\0' ? &loading->first_failure : NULL;
  return shk_library_open_global(place->file, loading->file, error) == SHK_OK;
}

shk_status_t shk_libmpi_load(shk_libmpi_t *out, shk_error_t *error) {
  char launcher[SHK_LIBRARY_PATH_SIZE] = "";
  shk_mpi_find_launcher(launcher);
  loading_t loading = {.file = &out->file};
  if (!shk_mpi_locate(shk_env_process(), launcher, try_loading, &loading)) {
    return SHK_FAIL(error, SHK_ERR_UNAVAILABLE,
                    "no MPI library was found; add its folder to LD_LIBRARY_PATH (%s)",
                    loading.first_failure.text);
  }
  static const shk_symbol_t tables[] = {
      {.name = "shk_mpi_plugin", .offset = offsetof(shk_libmpi_t, plugin)},
      {.name = "shk_mpi_collectives", .offset = offsetof(shk_libmpi_t, collectives)}};
  shk_library_t plugin = {0};
  SHK_TRY(shk_library_open_bundled(loading.plugin, &plugin, error));
  return shk_library_bind(&plugin, tables, SHK_COUNT_OF(tables), out, error);
}
