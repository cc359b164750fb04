/* How a back end's NICs compare with what the user named and expected. */
#ifndef TRANSPORT_NIC_SUMMARY_H
#define TRANSPORT_NIC_SUMMARY_H

#include "transport/traits.h"
#include "transport/transport.h"

SHK_BEGIN_DECLS

/* Sets `absent_rails`, `working_nics`, `ports` and `model`. Call it while the rails are still NICs,
 * and not GPUs. */
void shk_summarise_nics(const shk_transport_config_t *config, const shk_transport_traits_t *traits,
                        shk_transport_info_t *info);

/* Sets only `ports` and `working_nics`. It needs no back end. */
void shk_transport_list_ports(const shk_transport_config_t *config, shk_transport_info_t *info);

SHK_END_DECLS

#endif
