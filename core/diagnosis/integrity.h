/* Who corrupts data. Wrong data needs no confirming, and no clean retest clears it; further
 * meetings serve only to tell which end it comes from. */
#ifndef CORE_DIAGNOSIS_INTEGRITY_H
#define CORE_DIAGNOSIS_INTEGRITY_H

#include "core/diagnosis/inquiry.h"

SHK_BEGIN_DECLS

/* Explains every garbled reading, even if the inquiry has stopped. */
void shk_integrity_examine(shk_inquiry_t *inquiry);

SHK_END_DECLS

#endif
