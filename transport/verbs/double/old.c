#include "transport/verbs/double/double.h"

const bool shk_ibv_is_old = true;
