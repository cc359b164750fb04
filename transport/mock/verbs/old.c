#include "transport/mock/verbs/double.h"

const bool shk_ibv_is_old = true;
