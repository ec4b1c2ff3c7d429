#include "passes/instruments.h"
#include "tests/passes/support.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Module program() {
  return parse_checked(R"(func @main(%x: f32[2]) {
    %unused = Exp %x
    %y = Neg %x
    return %y
  })");
}

/// Records events such as `A.before`, and throws at those that it is told to.
class Context : public testing::Test {
 protected:
  class Recorder : public Instrument {
   public:
    Recorder(Context& test, std::string name) : test_(test), name_(std::move(name)) {}
    void enter() override { test_.note(name_ + ".enter"); }
    void exit() override { test_.note(name_ + ".exit"); }
    bool should_run(const PassInfo& pass, const Module&) override {
      test_.note(name_ + ".vote");
      return test_.veto_ != name_ + ":" + pass.name;
    }
    void before(const PassInfo&, const Module&) override { test_.note(name_ + ".before"); }
    void after(const PassInfo&, const Module&, const Module&) override { test_.note(name_ + ".after"); }
    void failed(const PassInfo&, const Module&, const std::exception_ptr&) override { test_.note(name_ + ".failed"); }

   private:
    Context& test_;
    std::string name_;
  };

  void note(const std::string& event) {
    events_.push_back(event);
    if (throwing_.contains(event)) throw std::runtime_error(event);
  }

  std::string events() { return join(std::exchange(events_, {}), " "); }

  Instruments recorders(std::string_view names) {
    Instruments made;
    for (const char name : names) made.push_back(std::make_shared<Recorder>(*this, std::string(1, name)));
    return made;
  }

  PassPtr pass(const std::string& name, int opt_level = 0, Strings required = {}) {
    return module_pass({.name = name, .opt_level = opt_level, .required = std::move(required)},
                       [=, this](const Module& module, PassContext&) {
                         note(name);
                         return module;
                       });
  }

  /// Runs a pass under A, B and C, where `event` throws. Gives the events, and how many instruments are left.
  std::string throwing_at(const std::string& event) {
    throwing_.insert(event);
    PassContext context({.instruments = recorders("ABC")});
    EXPECT_THAT([&] { context.with([&] { (*pass("pass"))(program()); }); }, ThrowsMessage<std::runtime_error>(event));
    EXPECT_NE(&PassContext::current(), &context);
    return events() + ", " + std::to_string(context.options().instruments.size()) + " left";
  }

  const std::string entered_ = "A.enter B.enter C.enter ";
  const std::string started_ = entered_ + "A.vote B.vote C.vote A.before B.before ";
  std::set<std::string> throwing_;
  std::string veto_;
  Strings events_;
};

TEST_F(Context, EveryPhaseGoesInListOrder) {
  PassContext context({.instruments = recorders("AB")});
  context.with([&] { (*pass("p"))(program()); });
  EXPECT_EQ(events(), "A.enter B.enter A.vote B.vote A.before B.before p A.after B.after A.exit B.exit");
}

TEST_F(Context, EveryInstrumentVotesAndOneVetoes) {
  veto_ = "A:p";
  PassContext({.instruments = recorders("AB")}).run(*pass("p"), program());
  EXPECT_EQ(events(), "A.vote B.vote");
  PassContext({.required = {"p"}, .instruments = recorders("A")}).run(*pass("p"), program());
  EXPECT_EQ(events(), "A.before p A.after");
}

TEST_F(Context, EnterThrows) { EXPECT_EQ(throwing_at("B.enter"), "A.enter B.enter A.exit, 0 left"); }

TEST_F(Context, AFailedEnterRollsBackInReverseEvenIfAnExitThrows) {
  throwing_ = {"B.exit"};
  EXPECT_EQ(throwing_at("C.enter"), entered_ + "B.exit A.exit, 0 left");
}

TEST_F(Context, ExitThrows) {
  EXPECT_EQ(throwing_at("B.exit"), started_ + "C.before pass A.after B.after C.after A.exit B.exit, 0 left");
}

TEST_F(Context, ShouldRunThrows) {
  EXPECT_EQ(throwing_at("B.vote"), entered_ + "A.vote B.vote A.exit B.exit C.exit, 3 left");
}

TEST_F(Context, BeforeThrows) {
  EXPECT_EQ(throwing_at("B.before"), started_ + "A.failed A.exit B.exit C.exit, 3 left");
}

TEST_F(Context, ThePassThrows) {
  throwing_ = {"B.failed"};
  EXPECT_EQ(throwing_at("pass"), started_ + "C.before pass A.failed B.failed C.failed A.exit B.exit C.exit, 3 left");
}

TEST_F(Context, AfterThrows) {
  EXPECT_EQ(throwing_at("B.after"), started_ + "C.before pass A.after B.after C.failed A.exit B.exit C.exit, 3 left");
}

TEST_F(Context, OverridingExitsTheOldInstrumentsAndEntersTheNew) {
  PassContext context({.instruments = recorders("AB")});
  context.with([&] { context.override_instruments(recorders("C")); });
  EXPECT_EQ(events(), "A.enter B.enter A.exit B.exit C.enter C.exit");

  throwing_ = {"C.exit", "E.enter"};
  EXPECT_THROW(context.override_instruments(recorders("D")), std::runtime_error);
  EXPECT_EQ(events(), "C.exit");
  EXPECT_THROW(context.override_instruments(recorders("DE")), std::runtime_error);
  EXPECT_EQ(events(), "D.enter E.enter D.exit");
  EXPECT_TRUE(context.options().instruments.empty());
}

TEST_F(Context, TheDefaultContextTakesInstrumentsAndANestedOneInheritsNothing) {
  PassContext::current().override_instruments(recorders("A"));
  PassContext().with([&] { (*pass("nested"))(program()); });
  (*pass("p"))(program());
  PassContext::current().override_instruments({});
  EXPECT_EQ(events(), "A.enter nested A.vote A.before p A.after A.exit");
}

TEST_F(Context, EnterAndExitSeeTheOuterContext) {
  struct Watcher : Instrument {
    void enter() override { levels.push_back(PassContext::current().options().opt_level); }
    void exit() override { enter(); }
    std::vector<int> levels;
  };
  const auto watcher = std::make_shared<Watcher>();
  PassContext({.opt_level = 3, .instruments = {watcher}}).with([&] { watcher->enter(); });
  EXPECT_THAT(watcher->levels, testing::ElementsAre(2, 3, 2));
}

TEST_F(Context, ASequentialSelectsButADirectCallDoesNot) {
  PassContext context({.opt_level = 1, .required = {"wanted", "both"}, .disabled = {"off", "both"}});
  const Passes passes{pass("low", 1), pass("high", 2), pass("wanted", 3), pass("off"), pass("both")};
  context.run(*sequential("s", passes), program());
  EXPECT_EQ(events(), "low wanted");
  context.run(*pass("off", 9, {"unknown"}), program());
  EXPECT_EQ(events(), "off");
}

TEST_F(Context, PrerequisitesRunEachTimeButNotTransitively) {
  veto_ = "A:vetoed";
  PassContext context(
      {.disabled = {"first"}, .instruments = recorders("A"), .known_passes = {pass("first", 9, {"dce"})}});
  const Module result =
      context.run(*sequential("s", {pass("p", 0, {"first"}), pass("vetoed", 0, {"first"})}), program());
  std::erase_if(events_, [](const std::string& event) { return event.starts_with("A."); });
  EXPECT_EQ(events(), "first p first");
  EXPECT_EQ(count_of(result, "Exp"), 1);
  EXPECT_THAT([&] { context.run(*sequential("s", {pass("p", 0, {"dse"})}), program()); },
              ThrowsMessage<InputError>(HasSubstr("unknown pass 'dse'")));
}

TEST(Config, IsTypedAndKnown) {
  const ConfigKey rate{"mine.rate", "", 0.5};
  const Passes mine{module_pass({.name = "mine", .config = {rate}}, nullptr)};
  EXPECT_EQ(PassContext().config<double>(rate), 0.5);
  const PassContext context({.config = parse_config({"mine.rate=2"}, config_keys(mine)), .known_passes = mine});
  EXPECT_EQ(context.config<double>(rate), 2);

  EXPECT_THROW(PassContext({.config = {{"mine.rate", 2.0}}}), InputError);
  EXPECT_THROW(PassContext({.config = {{"mine.rate", true}}, .known_passes = mine}), InputError);
  for (const char* wrong : {"mine.rate", "mine.rate=", "mine.rate=2x", "fold-constants.max-elements=1.5",
                            "to-mixed-precision.keep-output-dtype=1"}) {
    EXPECT_THROW(parse_config({wrong}, config_keys(mine)), InputError) << wrong;
  }
}

PassPtr failing_pipeline() {
  const PassPtr crash =
      module_pass("crash", [](const Module&, PassContext&) -> Module { throw std::runtime_error("boom"); });
  return sequential("outer", {dce_pass(), sequential("inner", {cse_pass(), crash})});
}

TEST(Instruments, TheTimingTreeStaysBalancedWhenAPassThrows) {
  const auto timing = std::make_shared<TimingTree>();
  PassContext context({.instruments = {timing}});
  EXPECT_THROW(context.run(*failing_pipeline(), program()), std::runtime_error);
  context.run(*dce_pass(), program());
  const auto show = [](const TimingTree::Entry& entry) {
    return fmt::format("{}{}{}", entry.depth, entry.name, entry.failed ? "!" : "");
  };
  EXPECT_EQ(join(timing->entries(), " ", show), "0outer! 1dce 1inner! 2cse 2crash! 0dce");
  const auto& entries = timing->entries();
  EXPECT_NEAR(entries[0].seconds, entries[0].own_seconds + entries[1].seconds + entries[2].seconds, 1e-9);
  EXPECT_THAT(timing->render(), HasSubstr("%      crash (failed)\n"));
}

TEST(Instruments, CountAndPrint) {
  const auto counts = std::make_shared<Counts>();
  Strings headings;
  const auto print = [&](const std::string& text) { headings.push_back(split(text, '\n').front()); };
  const auto printer = std::make_shared<Printer>(Printer::When{.before = {"cse"}, .on_change = true}, print);
  PassContext({.instruments = {counts, printer}})
      .run(*sequential("s", {dce_pass(), cse_pass(), dce_pass()}), program());
  EXPECT_EQ(counts->render(), "cse: ran 1, changed 0\ndce: ran 2, changed 1, -1 Exp\ns: ran 1, changed 1, -1 Exp\n");
  EXPECT_THAT(headings, testing::ElementsAre("# after dce", "# before cse", "# after s"));
}

TEST(Instruments, TheReproducerHasTheInnermostPassAndThePathToIt) {
  std::vector<Reproducer::Failure> failures;
  PassContext context(
      {.instruments = {std::make_shared<Reproducer>([&](const auto& failure) { failures.push_back(failure); })}});
  EXPECT_THROW(context.run(*failing_pipeline(), program()), std::runtime_error);
  ASSERT_EQ(failures.size(), 1);
  EXPECT_EQ(failures[0].pass, "crash");
  EXPECT_EQ(count_of(failures[0].input, "Exp"), 0);
  EXPECT_EQ(count_of(failures[0].pipeline_input, "Exp"), 1);
  EXPECT_THAT(failures[0].pipeline, testing::ElementsAre("dce", "cse", "crash"));
}

}  // namespace
}  // namespace irvet
