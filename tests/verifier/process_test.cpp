#include "verifier/support/process.h"

#include <gmock/gmock.h>
#include <sys/socket.h>

#include <csignal>
#include <thread>

#include "verifier/support/descriptor.h"
#include "verifier/support/error.h"

namespace irvet {
namespace {

TEST(Process, AProgramGetsItsInputFolderAndEnvironment) {
  const Launch launch{{"/bin/sh", "-c", "/bin/cat; pwd; echo $HOME; echo dropped >&2; exit 3"}, {"HOME=mine"}, "/"};
  const Finished run = run_program(launch, "given\n").value();
  EXPECT_EQ(run.output, "given\n/\nmine\n");
  EXPECT_EQ(run.exit.text(), "exit status 3");
}

TEST(Process, AMissingProgramIsNamed) {
  const Launch launch{.command = {"/no/such/program"}};
  EXPECT_FALSE(run_program(launch));
  EXPECT_THAT([&] { Process::spawn(launch); },
              testing::ThrowsMessage<InputError>("/no/such/program: No such file or directory"));
}

TEST(Process, DescriptorsMayTradeNumbers) {
  const Descriptor a = memory_file("a");
  const Descriptor b = memory_file("b");
  const Launch launch{.command = {"cat", fmt::format("/dev/fd/{}", a.get()), fmt::format("/dev/fd/{}", b.get())},
                      .descriptors = {{a.get(), b.get()}, {b.get(), a.get()}}};
  EXPECT_EQ(run_program(launch).value().output, "ba");
}

TEST(Process, AForkSaysHowItEnded) {
  EXPECT_EQ(Process::fork([] { return 7; }).wait().code(), 7);
  const Exit killed = Process::fork([] { return raise(SIGKILL); }).wait();
  EXPECT_EQ(killed.code(), std::nullopt);
  EXPECT_EQ(killed.text(), "SIGKILL");
}

TEST(Process, OnlyItsParentEndsIt) {
  Process sleeper = Process::fork(pause);
  const pid_t pid = sleeper.pid();
  Process::fork([&] { return (sleeper = {}).pid(); }).wait();
  kill(pid, SIGTERM);
  EXPECT_EQ(sleeper.wait().text(), "SIGTERM");

  const pid_t dropped = Process::fork(pause).pid();
  EXPECT_THAT(with_descendants(getpid()), testing::Not(testing::Contains(dropped)));
}

TEST(Process, DescendantsIncludeThoseOfOtherThreads) {
  const std::pair<Descriptor, Descriptor> ends = socket_pair(SOCK_STREAM);
  const Process child = Process::fork([&] {
    std::thread([&] {
      const Process grandchild = Process::fork(pause);
      const pid_t pid = grandchild.pid();
      send(ends.second.get(), &pid, sizeof pid, 0);
      pause();
    }).join();
    return 0;
  });
  pid_t grandchild = 0;
  recv(ends.first.get(), &grandchild, sizeof grandchild, MSG_WAITALL);
  EXPECT_THAT(with_descendants(child.pid()), testing::ElementsAre(child.pid(), grandchild));
}

}  // namespace
}  // namespace irvet
