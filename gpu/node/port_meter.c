#include "gpu/node/port_meter.h"

#include <string.h>
#include <sys/stat.h>

#include "core/base/clock.h"
#include "core/base/text.h"

enum {
  PACKET_HEADER_BYTES = 96,   /* TCP over IPv6 with a VLAN has 90, and RoCE v2 over IPv4 78 */
  MESSAGE_HEADER_BYTES = 128, /* of the transport library */
  SETUP_BYTES = 16 << 10,     /* for connecting, ARP and heartbeats */
};

/* An RDMA port's counter can take a millisecond to read, so a reading this recent is reused. */
#define RECENT_NS (10 * SHK_MILLISECOND)
#define IDLE_WATCH_NS (40 * SHK_MILLISECOND)

/* Discards, retransmissions and rx_errors are left out, since a partner or congestion causes them.
 * So is port_rcv_remote_physical_errors, which counts packets that another link damaged. */
static const shk_port_counter_t error_counters[SHK_PORT_ERROR_COUNTERS] = {
    {SHK_FACT_LINK_DOWNED, true, SHK_COUNTS_LINK_LOSSES, 1, false},
    {SHK_FACT_CARRIER_CHANGES, false, SHK_COUNTS_LINK_LOSSES, 1, false},
    {SHK_FACT_LINK_ERROR_RECOVERY, true, SHK_COUNTS_LINE_ERRORS, 2, false},
    {SHK_FACT_SYMBOL_ERROR, true, SHK_COUNTS_LINE_ERRORS, 10, true},
    {SHK_FACT_RCV_ERRORS, true, SHK_COUNTS_BAD_PACKETS, 10, true},
    {SHK_FACT_RX_CRC_ERRORS, false, SHK_COUNTS_BAD_PACKETS, 10, true},
};

typedef struct shk_traffic_files {
  const char *bytes[2];
  const char *packets[2];
  uint32_t unit; /* in bytes */
} traffic_files_t;

static const traffic_files_t interface_files = {{"statistics/tx_bytes", "statistics/rx_bytes"},
                                                {"statistics/tx_packets", "statistics/rx_packets"},
                                                1};

/* InfiniBand's standard counters, and EFA's. Soft-RoCE has neither, and its interface counts. */
static const traffic_files_t rdma_files[] = {
    {{"counters/port_xmit_data", "counters/port_rcv_data"},
     {"counters/port_xmit_packets", "counters/port_rcv_packets"},
     4},
    {{"hw_counters/tx_bytes", "hw_counters/rx_bytes"},
     {"hw_counters/tx_pkts", "hw_counters/rx_pkts"},
     1},
};

const shk_port_counter_t *shk_port_counter(size_t index) {
  return &error_counters[index];
}

void shk_port_report_codec(shk_wire_t *wire, void *message) {
  shk_port_report_t *report = message;
  for (size_t i = 0; i < SHK_PORT_ERROR_COUNTERS; i++) {
    shk_wire_u64(wire, &report->errors[i]);
  }
  shk_wire_u64(wire, &report->other_bytes);
  shk_wire_duration(wire, &report->window_ns);
}

static uint64_t read_counter(const char *folder, const char *name) {
  uint64_t value = 0;
  return folder[0] != '\0' && shk_sysfs_read_number(folder, name, &value) ? value : SHK_UNKNOWN;
}

static uint64_t rise_of(uint64_t before, uint64_t after) {
  return after == SHK_UNKNOWN || after < before ? 0 : after - before;
}

static void find_folder(char path[SHK_PATH_SIZE], const char *root, const char *class_name,
                        const char *name) {
  shk_format(path, SHK_PATH_SIZE, "%s/sys/class/%s/%s", root, class_name, name);
  if (name[0] == '\0' || !shk_sysfs_exists(path, ".")) {
    path[0] = '\0';
  }
}

void shk_port_meter_open(shk_port_meter_t *meter, const char *root, const char *nic) {
  *meter = (shk_port_meter_t){0};
  const char *number = strchr(nic, ':');
  char name[SHK_PATH_SIZE];
  shk_format(name, sizeof name, "%.*s/ports/%s", (int)strcspn(nic, ":"), nic,
             number == NULL ? "1" : number + 1);
  find_folder(meter->rdma_port, root, "infiniband", name);
  if (meter->rdma_port[0] == '\0') {
    find_folder(meter->interface, root, "net", nic);
    return;
  }
  (void)shk_sysfs_read(meter->rdma_port, "gid_attrs/ndevs/0", name, sizeof name);
  find_folder(meter->interface, root, "net", name);
  for (size_t i = 0; i < SHK_COUNT_OF(rdma_files) && meter->rdma_files == NULL; i++) {
    if (read_counter(meter->rdma_port, rdma_files[i].bytes[0]) != SHK_UNKNOWN) {
      meter->rdma_files = &rdma_files[i];
    }
  }
}

/* A folder of sysfs has the same inode in every container that sees it. */
uint64_t shk_port_meter_identity(const shk_port_meter_t *meter) {
  struct stat about;
  const char *folder = meter->rdma_port[0] != '\0' ? meter->rdma_port : meter->interface;
  return stat(folder, &about) == 0 ? (uint64_t)about.st_ino : 0;
}

shk_port_report_t shk_port_meter_read_errors(const shk_port_meter_t *meter) {
  shk_port_report_t report = {0};
  for (size_t i = 0; i < SHK_PORT_ERROR_COUNTERS; i++) {
    const shk_fact_info_t *info = shk_fact_info(error_counters[i].fact);
    char name[SHK_PATH_SIZE];
    shk_format(name, sizeof name, "%s/%s", info->folder, info->name);
    report.errors[i] =
        read_counter(error_counters[i].of_rdma_port ? meter->rdma_port : meter->interface, name);
  }
  return report;
}

/* Reads the counters into `latest`, and adds their rises to `sum`. */
static void add_rises(const char *folder, const traffic_files_t *files, shk_port_traffic_t *latest,
                      shk_port_traffic_t *sum) {
  for (int way = 0; way < 2 && files != NULL; way++) {
    const uint64_t bytes = read_counter(folder, files->bytes[way]);
    const uint64_t packets = read_counter(folder, files->packets[way]);
    sum->bytes[way] += rise_of(latest->bytes[way], bytes) * files->unit;
    sum->packets[way] += rise_of(latest->packets[way], packets);
    latest->bytes[way] = bytes;
    latest->packets[way] = packets;
  }
}

/* Whether the RDMA port may have sent or received a packet twice since the last call. */
static bool may_have_retransmitted(shk_port_meter_t *meter) {
  static const char *const names[] = {
      "hw_counters/packet_seq_err", "hw_counters/local_ack_timeout_err",
      "hw_counters/rnr_nak_retry_err", "hw_counters/out_of_sequence",
      "hw_counters/duplicate_request"};
  const uint64_t before = meter->retransmissions;
  meter->retransmissions = 0;
  for (size_t i = 0; i < SHK_COUNT_OF(names); i++) {
    const uint64_t count = read_counter(meter->rdma_port, names[i]);
    if (count == SHK_UNKNOWN) {
      return true;
    }
    meter->retransmissions += count;
  }
  return meter->retransmissions != before;
}

/* What the port carried since it was last read, beyond our messages and their headers. */
typedef struct {
  uint64_t bytes;
  bool may_be_ours; /* sent twice, or counted twice */
  int64_t window_ns;
} excess_t;

static excess_t read_excess(shk_port_meter_t *meter, const shk_port_traffic_t *own) {
  shk_port_traffic_t counted = {0};
  add_rises(meter->interface, &interface_files, &meter->interface_traffic, &counted);
  const shk_port_traffic_t of_interface = counted;
  add_rises(meter->rdma_port, meter->rdma_files, &meter->rdma_traffic, &counted);
  const bool is_rdma = meter->rdma_port[0] != '\0';
  const bool retransmitted = is_rdma && may_have_retransmitted(meter);
  const int64_t now_ns = shk_clock_ns();
  excess_t excess = {.may_be_ours = true, .window_ns = now_ns - meter->read_ns};
  meter->read_ns = now_ns;
  for (int way = 0; way < 2; way++) {
    const uint64_t ours = meter->uncounted[way] + own->bytes[way];
    const uint64_t payload =
        rise_of(counted.packets[way] * PACKET_HEADER_BYTES, counted.bytes[way]);
    const uint64_t allowed =
        ours + (ours / 64) + (own->packets[way] * MESSAGE_HEADER_BYTES) + SETUP_BYTES;
    const uint64_t extra = rise_of(allowed, payload);
    meter->uncounted[way] = counted.bytes[way] < ours ? ours - payload : 0;
    /* TCP sends again only what was lost, and little of that arrives twice. RDMA goes back to the
     * lost packet, so it has no such bound. Some drivers count RDMA in the interface too. */
    const uint64_t doubtful = is_rdma ? of_interface.bytes[way] : ours / (way == 0 ? 2 : 8);
    excess.may_be_ours = excess.may_be_ours && (retransmitted || extra <= doubtful);
    excess.bytes = SHK_MAX(excess.bytes, extra);
  }
  return excess;
}

void shk_port_meter_start(shk_port_meter_t *meter) {
  if (shk_clock_ns() - meter->read_ns > RECENT_NS) {
    (void)read_excess(meter, &(shk_port_traffic_t){0});
  }
}

/* A lossy link must not pass for a busy one, so an excess that may be our own is believed only if
 * it goes on while we are idle. */
shk_port_report_t shk_port_meter_stop(shk_port_meter_t *meter, const shk_port_traffic_t *own) {
  excess_t excess = read_excess(meter, own);
  if (excess.bytes > 0 && excess.may_be_ours) {
    shk_sleep_ns(IDLE_WATCH_NS);
    excess = read_excess(meter, &(shk_port_traffic_t){0});
  }
  shk_port_report_t report = shk_port_meter_read_errors(meter);
  report.other_bytes = excess.bytes;
  report.window_ns = excess.window_ns;
  return report;
}
