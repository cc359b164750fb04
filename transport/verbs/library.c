#include "transport/verbs/library.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"

#define SYMBOL(function) SHK_SYMBOL(shk_libibverbs_t, function),

static const shk_symbol_t symbols[] = {SHK_OPTIONAL_SYMBOL(shk_libibverbs_t, ibv_reg_mr_iova2),
                                       SHK_OPTIONAL_SYMBOL(shk_libibverbs_t, ibv_reg_dmabuf_mr),
                                       SHK_VERBS_FUNCTIONS(SYMBOL)};

/* The library has no call for its version. Only its file's name tells: libibverbs.so.1.14.44.0. */
static void identify(shk_libibverbs_t *library) {
  Dl_info place;
  char path[SHK_LIBRARY_PATH_SIZE];
  if (dladdr(dlsym(library->file.handle, "ibv_open_device"), &place) != 0 &&
      realpath(place.dli_fname, path) != NULL) {
    memcpy(library->file.path, path, sizeof path);
  }
  const char *suffix = strstr(basename(library->file.path), ".so.");
  (void)shk_copy_text(library->version, sizeof library->version,
                      suffix != NULL ? suffix + strlen(".so.") : "?");
}

shk_status_t shk_libibverbs_load(shk_libibverbs_t *out, shk_error_t *error) {
  /* The package's own libibverbs and NIC drivers are loaded by its standalone libfabric. */
  static const char *const sonames[] = {"libibverbs.so.1", "libfabric-standalone.so.1", NULL};
  SHK_TRY(shk_library_open(sonames, &out->file, error));
  SHK_TRY(shk_library_bind(&out->file, symbols, SHK_COUNT_OF(symbols), out, error));
  identify(out);
  return SHK_OK;
}
