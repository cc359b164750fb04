#include "cli/launch/placement.h"

#include <fstream>

#include "cli/launch/command.h"
#include "cli/launch/slurm_step.h"
#include "cli/launch/testing.h"

namespace {

/* "kind launcher hosts rank/ranks per-node [single]" */
std::string Summary(const shk_placement_t &placement) {
  const char *const kinds[] = {"local", "hosts", "joined"};
  std::ostringstream out;
  out << kinds[placement.kind] << ' ' << placement.launcher << ' ';
  for (uint32_t i = 0; placement.hosts != nullptr && i < shk_hostlist_count(placement.hosts); i++) {
    out << (i > 0 ? "," : "") << shk_hostlist_name(placement.hosts, i);
  }
  out << (placement.hosts == nullptr ? "? " : " ") << placement.rank << '/' << placement.ranks
      << ' ' << placement.ranks_per_node << (placement.single_host ? " single" : "");
  return out.str();
}

struct Row {
  std::string options, variables, expected;
};

const std::string kJob = "SLURM_JOB_ID=7 SLURM_JOB_NODELIST=n[1-3] ";
const std::string kStep =
    kJob + "SLURM_STEP_ID=0 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NODELIST=n[1-2] ";
const std::string kLoneStep = kJob + "SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 ";
const std::string kHetGroups =
    "SLURM_JOB_NODELIST_HET_GROUP_0=n[1-3] SLURM_JOB_NODELIST_HET_GROUP_1=g1,n3 ";
const std::string kOpenMpi = "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 ";
const std::string kByHand = "SHAKEDOWN_COORDINATOR=a:1 ";

TEST(Placement, FollowsOptionsThenLaunchersThenAllocations) {
  const Row rows[] = {
      {"", "", "local local here 0/2 2 single"},
      {"--ranks 5", "", "local local here 0/5 5 single"},
      {"--ranks-per-node 3", "", "local local here 0/3 3 single"},
      {"--transport mpi", "", "local mpirun here 0/2 2 single"},
      {"--local", kStep, "local local here 0/2 2 single"},
      {"--hosts a,b", kJob + "SLURM_SCRIPT_CONTEXT=prolog_slurmd", "local local here 0/2 2 single"},
      {"", kStep + "SLURM_SCRIPT_CONTEXT=epilog_task", "local local here 0/2 2 single"},
      {"", kStep + "SLURM_SCRIPT_CONTEXT=prolog_task", "local local here 0/2 2 single"},
      {"", kStep + "SLURM_SCRIPT_CONTEXT=prolog_srun", "local local here 0/2 2 single"},
      {"", kJob + "SLURM_SCRIPT_CONTEXT=prolog_task SLURM_TASK_PID=1", "hosts srun n1,n2,n3 0/3 1"},
      {"", kStep + "SLURM_SCRIPT_CONTEXT=prolog_srun SLURM_LAUNCH_NODE_IPADDR=::1",
       "joined srun n1,n2 1/2 0"},
      {"", kJob + kHetGroups, "hosts srun n1,n2,n3,g1 0/4 1"},
      {"", "SLURM_JOB_ID=7 " + kHetGroups, "hosts srun n1,n2,n3,g1 0/4 1"},
      {"--hosts b,a", "", "hosts ssh b,a 0/2 1"},
      {"--hosts a,b --ranks 6", "", "hosts ssh a,b 0/6 3"},
      {"--hosts a,b --ranks 4 --ranks-per-node 2", "", "hosts ssh a,b 0/4 2"},
      {"--hosts here --ranks 2", "", "hosts local here 0/2 2 single"},
      {"--hosts a.x,b.x,c.x --exclude b", "", "hosts ssh a.x,c.x 0/2 1"},
      {"--hosts a,b --transport mpi", "", "hosts mpirun a,b 0/2 1"},
      {"--hosts a,b --launcher srun", "", "hosts srun a,b 0/2 1"},
      {"--hosts n1,n3", kJob, "hosts srun n1,n3 0/2 1"},
      {"--hosts n1,n4", kJob, "hosts ssh n1,n4 0/2 1"},
      {"--hosts n1,n2", kLoneStep, "hosts srun n1,n2 0/2 1"},
      {"--exclude n2", kJob, "hosts srun n1,n3 0/2 1"},
      {"--transport mpi", kJob, "hosts mpirun n1,n2,n3 0/3 1"},
      {"", "SLURM_JOB_NODELIST=here", "hosts local here 0/2 2 single"},
      {"", kJob + "SLURM_PROCID=0 SLURM_NTASKS=96", "hosts srun n1,n2,n3 0/3 1"},
      {"", kJob + "SLURM_PROCID=0 SLURM_NTASKS=9 SLURM_STEP_ID=4294967290",
       "hosts srun n1,n2,n3 0/3 1"},
      {"", "SLURM_PROCID=0 SLURM_PTY_PORT=1 " + kStep, "hosts srun n1,n2,n3 0/3 1"},
      {"", "LSB_HOSTS=a,a,b", "hosts ssh a,b 0/2 1"},
      {"", kStep, "joined srun n1,n2 1/2 0"},
      {"", kLoneStep, "joined srun ? 0/1 1 single"},
      {"", kStep + "PMI_RANK=1 PMI_SIZE=2 PMI_JOBID=7.0", "joined srun n1,n2 1/2 0"},
      {"", kStep + kOpenMpi, "joined openmpi ? 3/4 0"},
      {"", kOpenMpi + "OMPI_COMM_WORLD_LOCAL_SIZE=4", "joined openmpi ? 3/4 4 single"},
      {"", kStep + "PMI_RANK=2 PMI_SIZE=4 MPI_LOCALNRANKS=2", "joined hydra ? 2/4 2"},
      {"--ranks 4", "PMI_ID=2 PMI_PORT=a:1", "joined hydra ? 2/4 0"},
      {"", "PALS_RANKID=5 PMI_RANK=5 PMI_SIZE=8 PALS_LOCAL_SIZE=4", "joined pals ? 5/8 4"},
      {"", "JSM_NAMESPACE_RANK=1 JSM_NAMESPACE_SIZE=6", "joined jsrun ? 1/6 0"},
      {"", kStep + "FLUX_TASK_RANK=2 FLUX_JOB_SIZE=3 PMI_RANK=2", "joined flux ? 2/3 0"},
      {"", kStep + "RANK=9 WORLD_SIZE=16 LOCAL_WORLD_SIZE=8", "joined torchrun ? 9/16 8"},
      {"", kOpenMpi + "RANK=9 WORLD_SIZE=16 TORCHELASTIC_RUN_ID=x", "joined torchrun ? 9/16 0"},
      {"", "RANK=captain", "local local here 0/2 2 single"},
      {"", kByHand + "SHAKEDOWN_RANK=1 SHAKEDOWN_RANKS=3", "joined manual ? 1/3 0"},
      {"--ranks 3", kByHand + "JOB_COMPLETION_INDEX=2", "joined manual ? 2/3 0"},
      {"", kByHand + kOpenMpi, "joined manual ? 3/4 0"},
  };
  for (const Row &row : rows) {
    SCOPED_TRACE(row.options + " with " + row.variables);
    const Placed placed(row.options, Split(row.variables));
    ASSERT_EQ(placed.status, SHK_OK) << placed.error.text;
    EXPECT_EQ(Summary(placed.placement), row.expected);
    EXPECT_STREQ(placed.placement.note, "");
  }
}

TEST(Placement, RefusesContradictionsAndJunkByName) {
  const Row rows[] = {
      {"--hosts a,b --ranks 3", "", "--ranks: 3 cannot be spread"},
      {"--hosts a,b --ranks 2 --ranks-per-node 2", "", "makes 4"},
      {"--hosts n[1-1000] --ranks-per-node 66", "", "limit"},
      {"--hosts a --exclude a", "", "--exclude leaves no host"},
      {"--exclude here", "", "--exclude leaves no host"},
      {"--hosts a.x,a.y --exclude a", "", "several"},
      {"--hosts a,b --launcher ssh --transport mpi", "", "ssh"},
      {"--launcher ssh", "", "needs --hosts"},
      {"--hosts a,b", kOpenMpi, "OMPI_COMM_WORLD_RANK"},
      {"--hosts a,b", kStep, "SLURM_PROCID"},
      {"--exclude a", kOpenMpi, "--exclude"},
      {"--ranks 2", kOpenMpi, "started 4"},
      {"--ranks-per-node 1", kOpenMpi + "OMPI_COMM_WORLD_LOCAL_SIZE=2", "started 2 on this node"},
      {"", kStep + "SLURM_PTY_PORT=1", "--pty"},
      {"", "PALS_RANKID=0", "--ranks"},
      {"", "PMI_RANK=4 PMI_SIZE=4", "PMI_RANK"},
      {"", "PMI_RANK=0 PMI_SIZE=4x", "PMI_SIZE"},
      {"", "RANK=-1 WORLD_SIZE=2", "RANK"},
      {"", "FLUX_TASK_RANK=0 FLUX_JOB_SIZE=99999999999999999999", "FLUX_JOB_SIZE"},
      {"", "SLURM_JOB_NODELIST=n[3-1]", "SLURM_JOB_NODELIST"},
      {"", "SLURM_JOB_NODELIST=,", "SLURM_JOB_NODELIST"},
      {"", "PBS_NODEFILE=/no/such/file", "PBS_NODEFILE"},
      {"", "LSB_MCPU_HOSTS=-a", "LSB_MCPU_HOSTS"},
      {"", "SHAKEDOWN_NODE_NAME=-x", "SHAKEDOWN_NODE_NAME"},
      {"", "SHAKEDOWN_RANK=0", "SHAKEDOWN_COORDINATOR is not"},
      {"", kByHand, "SHAKEDOWN_RANK is not"},
      {"", kByHand + "SHAKEDOWN_RANK=0", "SHAKEDOWN_RANKS"},
      {"", kByHand + "SHAKEDOWN_RANK=2 SHAKEDOWN_RANKS=2", "SHAKEDOWN_RANK is 2"},
  };
  for (const Row &row : rows) {
    SCOPED_TRACE(row.options + " with " + row.variables);
    const Placed placed(row.options, Split(row.variables));
    EXPECT_EQ(placed.status, SHK_ERR_INVALID);
    EXPECT_PRED2(Contains, placed.error.text, row.expected);
    EXPECT_EQ(placed.placement.hosts, nullptr);
  }
}

TEST(Placement, ReadsPbsAndLsfAllocations) {
  const std::string file = testing::TempDir() + "nodes";
  std::ofstream(file) << "b\nb\na\na\n";
  for (const std::string &variable :
       Strings{"PBS_NODEFILE=" + file, "LSB_DJOB_HOSTFILE=" + file, "LSB_MCPU_HOSTS=b 2 a 2"}) {
    const Placed placed("", {variable});
    ASSERT_EQ(placed.status, SHK_OK) << placed.error.text;
    EXPECT_EQ(Summary(placed.placement), "hosts ssh b,a 0/2 1") << variable;
  }
}

TEST(Placement, NotesExclusionsThatMatchNothing) {
  const Placed placed("--hosts a,b,c --exclude x,b,y");
  EXPECT_EQ(Summary(placed.placement), "hosts ssh a,c 0/2 1");
  EXPECT_PRED2(Contains, placed.placement.note, "x and 1 more");
}

struct Command {
  Command(shk_launcher_t kind, const std::string &options, shk_rank_span_t span)
      : placed(options,
               Split("FI_PROVIDER=tcp API_KEY=private PMI_RANK=0 PMI_SIZE=1 I_MPI_PIN=1")) {
    const shk_launch_plan_t plan = {kind,   "run", "/it's/sd", &placed.placement, "secret",
                                    "FILE", {},    false,      placed.env.data()};
    shk_launch_command_t command;
    const uint32_t host = span.first / placed.placement.ranks_per_node;
    EXPECT_EQ(kind == SHK_LAUNCHER_SRUN && span.count < placed.placement.ranks
                  ? shk_command_for_step(&plan, {&host, 1}, &command, nullptr)
                  : shk_command_for_ranks(&plan, span, &command, nullptr),
              SHK_OK);
    for (size_t i = 0; i < command.arguments.count; i++) {
      line += (i > 0 ? " " : "") + std::string(command.arguments.items[i]);
    }
    environment.assign(command.environment.items,
                       command.environment.items + command.environment.count);
    input = Split(std::string(shk_text_get(&command.input), command.input.length), '\0');
    shk_command_free(&command);
  }
  Placed placed;
  std::string line;
  Strings environment, input;
};

const char kTwoByTwo[] = "--hosts n2,n1 --ranks 4";

TEST(Command, SuitsEachLauncher) {
  const std::string srun =
      " --no-kill --kill-on-bad-exit=0 --wait=0 --overlap --overcommit --cpu-bind=none"
      " --distribution=block --input=none --export=ALL --quiet --job-name=shakedown --mpi=none"
      " /it's/sd rank";
  const std::string openmpi = "run --allow-run-as-root --oversubscribe --bind-to none ";
  const std::string exports = " -n 4 -x SHAKEDOWN_TICKET -x FI_PROVIDER -x I_MPI_PIN /it's/sd rank";
  const struct {
    shk_launcher_t kind;
    const char *options;
    shk_rank_span_t span;
    std::string line;
  } rows[] = {
      {SHK_LAUNCHER_LOCAL, "--local", {1, 1}, "/it's/sd rank"},
      {SHK_LAUNCHER_SSH,
       kTwoByTwo,
       {2, 1},
       "run -o BatchMode=yes -o ConnectTimeout=10 -T -x -- n1 exec '/it'\\''s/sd' rank"},
      {SHK_LAUNCHER_SRUN,
       kTwoByTwo,
       {0, 4},
       "run --nodes=2 --ntasks=4 --ntasks-per-node=2 --nodelist=n[1-2]" + srun},
      {SHK_LAUNCHER_SRUN,
       kTwoByTwo,
       {2, 2},
       "run --nodes=1 --ntasks=2 --ntasks-per-node=2 --nodelist=n1" + srun},
      {SHK_LAUNCHER_OPENMPI, kTwoByTwo, {0, 4}, openmpi + "--map-by seq --hostfile FILE" + exports},
      {SHK_LAUNCHER_OPENMPI, "--ranks 4", {0, 4}, openmpi + "--host localhost:4" + exports},
      {SHK_LAUNCHER_MPICH, kTwoByTwo, {0, 4}, "run -machinefile FILE -n 4 /it's/sd rank"},
  };
  for (const auto &row : rows) {
    EXPECT_EQ(Command(row.kind, row.options, row.span).line, row.line);
  }
}

TEST(Command, SendsOnlyChosenVariablesThroughSsh) {
  EXPECT_EQ(Command(SHK_LAUNCHER_SSH, kTwoByTwo, {3, 1}).input,
            Split("FI_PROVIDER=tcp I_MPI_PIN=1 SHAKEDOWN_TICKET=0;3;2;4;secret;n1"));
}

TEST(Command, DropsAnOuterLaunchAndKeepsTheUsersChoices) {
  EXPECT_EQ(Command(SHK_LAUNCHER_INTEL, kTwoByTwo, {0, 4}).environment,
            Split("FI_PROVIDER=tcp API_KEY=private I_MPI_PIN=1 SHAKEDOWN_NODE_NAME=here "
                  "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT=0 SHAKEDOWN_TICKET=2;0;2;4;secret;n2,n1"));
}

TEST(LaunchEnv, PlacesEachRankOnTheHostThatTheUserListed) {
  const struct {
    shk_launcher_t kind;
    shk_rank_span_t span;
    const char *variables, *expected;
  } rows[] = {
      {SHK_LAUNCHER_LOCAL, {1, 1}, "SLURM_LOCALID=1", "1 n2"},
      {SHK_LAUNCHER_OPENMPI, {0, 4}, "OMPI_COMM_WORLD_RANK=2", "2 n1"},
      {SHK_LAUNCHER_MPICH, {0, 4}, "PMI_RANK=1", "1 n2"},
      {SHK_LAUNCHER_MPICH, {0, 4}, "PMI_PORT=a:1 PMI_ID=3", "3 n1"},
      {SHK_LAUNCHER_SRUN, {0, 4}, "SLURM_PROCID=1 SLURMD_NODENAME=n1 SLURM_LOCALID=1", "3 n1"},
      {SHK_LAUNCHER_SRUN, {2, 2}, "SLURM_PROCID=0 SLURM_LOCALID=0", "2 n1"},
      {SHK_LAUNCHER_OPENMPI, {0, 4}, "OMPI_COMM_WORLD_RANK=4", "more ranks"},
      {SHK_LAUNCHER_OPENMPI, {0, 4}, "", "did not set OMPI_COMM_WORLD_RANK"},
      {SHK_LAUNCHER_SRUN, {0, 4}, "SLURMD_NODENAME=n9", "SLURMD_NODENAME"},
      {SHK_LAUNCHER_LOCAL, {0, 1}, "SHAKEDOWN_TICKET=0;0;0;4;secret;n1", "damaged"},
  };
  for (const auto &row : rows) {
    SCOPED_TRACE(row.variables);
    Strings variables = Split(row.variables);
    variables.push_back(Command(row.kind, kTwoByTwo, row.span).environment.back());
    shk_identity_t identity = {};
    shk_error_t error = {};
    if (shk_launch_env_read(Pointers(variables).data(), &identity, &error) == SHK_OK) {
      EXPECT_EQ(std::to_string(identity.rank) + " " + identity.node_name, row.expected);
      EXPECT_STREQ(identity.contact, "secret");
    } else {
      EXPECT_PRED2(Contains, error.text, row.expected);
      EXPECT_FALSE(Contains(error.text, "secret"));
    }
  }
}

TEST(SlurmStep, AsksForTheDevicesThatTheJobHoldsOnEachHost) {
  const struct {
    std::string details, variables;
    Strings options;
  } rows[] = {
      {"", "", {"", ""}},
      {"slurm_load_jobs error: Invalid job id specified\n", "", {"", ""}},
      {"   Nodes=n[1-3] CPU_IDs=0 Mem=1 GRES=\n", "", {"", ""}},
      {"   JOB_GRES=gpu:5\n  Nodes=n[1,3] CPU_IDs=0 Mem=1 GRES=gpu:2(IDX:0-1)\n"
       "  Nodes=n2 CPU_IDs=0 Mem=1 GRES=gpu:1(IDX:0)\n",
       "",
       {"--gres=gpu:2", "--gres=gpu:1"}},
      {" Nodes=n2 Mem=1 GRES=gpu:a100:2(IDX:0,2),gpu:1g.10gb:1(IDX:3),lic(CNT:4),nic:1(IDX:0)",
       "",
       {"", "--gres=gpu:a100:2,gpu:1g.10gb:1,nic:1"}},
      {" Nodes=n1 GRES=shard:2(2/8,0/8),mps:9(IDX:0),gpu:2(IDX:0-1)", "", {"--gres=gpu:2", ""}},
      {" Nodes=n1 GRES=gpu(IDX:0)\n Nodes=n[2 GRES=gpu:1(IDX:0)", "", {"", ""}},
      {" Comment=Nodes=n1 GRES=gpu:1(IDX:0)", "", {"", ""}},
      {" Nodes=n1 GRES=gpu:8(IDX:0-7)",
       "SLURM_JOB_NODELIST_HET_GROUP_0=n2 SLURM_JOB_NODELIST_HET_GROUP_1=n[1-2]",
       {"--het-group=1 --gres=gpu:8", "--het-group=0"}},
  };
  for (const auto &row : rows) {
    SCOPED_TRACE(row.details);
    const Placed placed("--hosts n1,n2", Split(row.variables));
    shk_words_t options = {};
    ASSERT_EQ(shk_slurm_step_options(placed.placement.hosts, row.details.c_str(), placed.env.data(),
                                     &options, nullptr),
              SHK_OK);
    EXPECT_EQ(Strings(options.items, options.items + options.count), row.options);
    EXPECT_EQ(shk_slurm_common_options(&options) != nullptr, row.options[0] == row.options[1]);
    shk_words_free(&options);
  }
}

}  // namespace
