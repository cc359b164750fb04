/* How much slower a part of the fabric must be to matter: live, saved, or against a baseline. */
#ifndef CORE_DIAGNOSIS_TOLERANCES_H
#define CORE_DIAGNOSIS_TOLERANCES_H

/* Shares of the bandwidth that it is compared with. Within one node, ranks on different sockets
 * differ by this much with nothing wrong. */
#define SHK_TOLERANCE_BETWEEN_NODES 0.9
#define SHK_TOLERANCE_WITHIN_A_NODE 0.4

/* At the same distance, a latency is long at 1.75 times the median, so that twice is found despite
 * noise. Where the distance may differ, the hops of a healthy tree alone can more than double
 * it. */
#define SHK_LATENCY_TOLERANCE_AMONG_LIKE (1 / 1.75)
#define SHK_LATENCY_TOLERANCE_AT_ANY_DISTANCE (1.0 / 3)

/* A latency must also be longer by this margin; at the same distance, by a share of it. Where hosts
 * share a kernel, latency is mostly the time that it takes to wake a process. */
#define SHK_LATENCY_MARGIN_NS 2e3
#define SHK_LATENCY_MARGIN_ON_ONE_MACHINE_NS 200e3
#define SHK_SHARE_OF_THE_MARGIN_AMONG_LIKE 0.25

/* Below this size a bandwidth is only the reciprocal of a latency, and varies with the hop
 * count. */
enum { SHK_LEAST_BYTES_FOR_A_BANDWIDTH = 65536 };

#endif
