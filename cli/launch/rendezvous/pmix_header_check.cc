// Compiles only if pmix_abi.h agrees with OpenPMIx's pmix.h.
#include <stddef.h>
#include <stdint.h>

#include <string_view>
#include <type_traits>

// Ours has the standard's own names, so it comes first, before pmix.h makes macros of some.
namespace ours {
#include "cli/launch/rendezvous/pmix_abi.h"
constexpr long kSuccess = PMIX_SUCCESS;
constexpr long kNotFound = PMIX_ERR_NOT_FOUND;
constexpr long kString = PMIX_STRING;
constexpr long kPersist = PMIX_PERSIST;
constexpr long kFirstRead = PMIX_PERSIST_FIRST_READ;
}  // namespace ours

#include <pmix.h>

static_assert(ours::kSuccess == PMIX_SUCCESS);
static_assert(ours::kNotFound == PMIX_ERR_NOT_FOUND);
static_assert(ours::kString == PMIX_STRING);
static_assert(ours::kPersist == PMIX_PERSIST);
static_assert(ours::kFirstRead == PMIX_PERSIST_FIRST_READ);
static_assert(std::string_view(SHK_PMIX_PERSISTENCE_KEY) == PMIX_PERSISTENCE);

// What stands for each of PMIx's types in our declarations.
template <typename Theirs>
struct Ours {
  using Type = Theirs;
};
template <typename Theirs>
struct Ours<Theirs *> {
  using Type = typename Ours<Theirs>::Type *;
};
template <typename Theirs>
struct Ours<const Theirs> {
  using Type = const typename Ours<Theirs>::Type;
};
template <typename Result, typename... Parameters>
struct Ours<Result(Parameters...)> {
  using Type = Result(typename Ours<Parameters>::Type...);
};

#define SAME_STRUCT(type)                            \
  template <>                                        \
  struct Ours<type> {                                \
    using Type = ours::type;                         \
  };                                                 \
  static_assert(sizeof(ours::type) == sizeof(type)); \
  static_assert(alignof(ours::type) == alignof(type))
SAME_STRUCT(pmix_proc_t);
SAME_STRUCT(pmix_value_t);
SAME_STRUCT(pmix_info_t);
SAME_STRUCT(pmix_pdata_t);

#define SAME_FIELD(type, our_field, their_field)                                 \
  static_assert(offsetof(ours::type, our_field) == offsetof(type, their_field)); \
  static_assert(                                                                 \
      std::is_same_v<decltype(ours::type{}.our_field), Ours<decltype(type{}.their_field)>::Type>)
SAME_FIELD(pmix_proc_t, job, nspace);
SAME_FIELD(pmix_proc_t, rank, rank);
SAME_FIELD(pmix_value_t, type, type);
SAME_FIELD(pmix_value_t, data.string, data.string);
SAME_FIELD(pmix_value_t, data.persist, data.persist);
SAME_FIELD(pmix_info_t, key, key);
SAME_FIELD(pmix_info_t, flags, flags);
SAME_FIELD(pmix_info_t, value, value);
SAME_FIELD(pmix_pdata_t, publisher, proc);
SAME_FIELD(pmix_pdata_t, key, key);
SAME_FIELD(pmix_pdata_t, value, value);

#define SAME_SIGNATURE(name) \
  static_assert(std::is_same_v<decltype(ours::pmix_t::name), Ours<decltype(&name)>::Type>)
SAME_SIGNATURE(PMIx_Init);
SAME_SIGNATURE(PMIx_Publish);
SAME_SIGNATURE(PMIx_Lookup);
SAME_SIGNATURE(PMIx_Finalize);
static_assert(sizeof(ours::pmix_t) == 4 * sizeof(void *), "add the new function above");
