#include "cli/checks/suite/runner/visible_devices.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "gpu/node/sysfs.h"

typedef struct {
  uint32_t count;
  char names[SHK_MAX_ACCELERATORS][SHK_ACCELERATOR_NAME_SIZE];
} list_t;

/* Unlike shk_env_get(), it tells an empty mask, which hides everything, from none. */
static const char *value_of(shk_env_t env, const char *name) {
  const size_t length = name == NULL ? 0 : strlen(name);
  for (; length > 0 && *env != NULL; env++) {
    if (strncmp(*env, name, length) == 0 && (*env)[length] == '=') {
      return *env + length + 1;
    }
  }
  return NULL;
}

static bool add(list_t *list, const char *name) {
  for (uint32_t i = 0; i < list->count; i++) {
    if (strcmp(list->names[i], name) == 0) {
      return false;
    }
  }
  if (list->count == SHK_MAX_ACCELERATORS) {
    return false;
  }
  (void)shk_copy_text(list->names[list->count++], SHK_ACCELERATOR_NAME_SIZE, name);
  return true;
}

/* `known` is NULL if any index will do. */
static bool add_index(list_t *list, uint64_t index, const char *suffix,
                      const shk_accelerators_t *known) {
  char name[SHK_ACCELERATOR_NAME_SIZE];
  shk_format(name, sizeof name, "%" PRIu64, index);
  bool exists = known == NULL;
  for (uint32_t i = 0; !exists && i < known->count; i++) {
    exists = strcmp(known->names[i], name) == 0;
  }
  shk_format_append(name, sizeof name, "%s", suffix);
  return exists && add(list, name);
}

/* "3", a range "0-3", a part of a device as in "0.1" or "0:1", or a UUID. */
static bool add_entry(list_t *list, const char *entry, const shk_accelerators_t *known) {
  if (strncmp(entry, "GPU-", 4) == 0 || strncmp(entry, "MIG-", 4) == 0) {
    return add(list, entry);
  }
  uint64_t index = 0;
  const char *rest =
      isdigit((unsigned char)*entry) != 0 ? shk_sysfs_parse_number(entry, &index) : NULL;
  if (rest == NULL || *rest != '-') {
    return rest != NULL && strchr(".:", *rest) != NULL && add_index(list, index, rest, known);
  }
  uint64_t last = 0;
  rest = shk_sysfs_parse_number(rest + 1, &last);
  bool added = rest != NULL && *rest == '\0' && index <= last;
  for (; added && index <= last; index++) {
    added = add_index(list, index, "", known);
  }
  return added;
}

/* Stops at the first entry that names no device, as the vendors' runtimes do. */
static void read_list(const char *text, const shk_accelerators_t *known, list_t *list) {
  list->count = 0;
  for (bool more = true; more;) {
    text += strspn(text, " ");
    const size_t length = strcspn(text, ", ");
    char entry[SHK_ACCELERATOR_NAME_SIZE];
    shk_format(entry, sizeof entry, "%.*s", (int)length, text);
    text += length + strspn(text + length, " ");
    more = length < sizeof entry && add_entry(list, entry, known) && *text == ',';
    text += more ? 1 : 0;
  }
}

static void note_mask(shk_accelerators_t *accelerators, const char *name, const char *value) {
  shk_format_append(accelerators->masks, sizeof accelerators->masks, "%s%s=%s",
                    accelerators->masks[0] == '\0' ? "" : " and ", name, value);
}

static void count_from_zero(shk_accelerators_t *accelerators, uint32_t count) {
  accelerators->count = count;
  for (uint32_t i = 0; i < count; i++) {
    shk_format(accelerators->names[i], sizeof accelerators->names[i], "%u", i);
  }
}

static void take(shk_accelerators_t *accelerators, const list_t *list) {
  accelerators->count = list->count;
  memcpy(accelerators->names, list->names, sizeof list->names);
}

/* Only a list of devices is a mask here. "all" is not, and neither is "void" or a path, which
 * Kubernetes uses when it provides the devices another way. */
static void apply_container(const shk_mask_variables_t *variables, const char *value,
                            shk_accelerators_t *accelerators) {
  list_t list = {0};
  read_list(value, NULL, &list);
  if (list.count == 0 && strcmp(value, "none") != 0) {
    return;
  }
  note_mask(accelerators, variables->container, value);
  if (!variables->keeps_names) {
    const bool sliced = strstr(value, "MIG-") != NULL || strchr(value, ':') != NULL;
    count_from_zero(accelerators, sliced ? list.count : SHK_MIN(list.count, accelerators->count));
    return;
  }
  list_t chosen = {0};
  for (uint32_t i = 0; i < list.count; i++) {
    uint64_t index = 0;
    if (shk_sysfs_parse_number(list.names[i], &index) != NULL && index < accelerators->count) {
      (void)add(&chosen, accelerators->names[index]);
    }
  }
  take(accelerators, &chosen);
}

void shk_mask_apply(const shk_mask_variables_t *variables, shk_env_t env,
                    shk_accelerators_t *accelerators) {
  list_t list = {0};
  const char *container = value_of(env, variables->container);
  if (container != NULL) {
    apply_container(variables, container, accelerators);
  }
  const char *runtime = value_of(env, variables->runtime);
  if (runtime != NULL) {
    note_mask(accelerators, variables->runtime, runtime);
    read_list(runtime, accelerators, &list);
    count_from_zero(accelerators, list.count);
  }
  const char *name =
      value_of(env, variables->variable) != NULL ? variables->variable : variables->alias;
  const char *value = value_of(env, name);
  /* Slurm sets the same list in every vendor's variable, so it must be applied only once. */
  if (value == NULL ||
      (name == variables->alias && runtime != NULL && strcmp(value, runtime) == 0)) {
    return;
  }
  note_mask(accelerators, name, value);
  if (strcmp(value, "all") != 0 || !variables->keeps_names) {
    read_list(value, accelerators, &list);
    take(accelerators, &list);
  }
}
