// The commands that look beneath the API: `version-dump`, `sst-dump`, `explain` and `verify`.

#include <fstream>
#include <iostream>

#include "admin/inspect/explain.h"
#include "admin/inspect/inspector.h"
#include "admin/inspect/loose_sst.h"
#include "admin/inspect/verify.h"
#include "tools/cli/commands.h"
#include "tools/common/errors.h"
#include "tools/common/format.h"
#include "tools/common/process.h"
#include "tools/common/progress.h"
#include "tools/dump/explanation.h"
#include "tools/dump/sst_dump.h"
#include "tools/dump/version_dump.h"

namespace tidemark::tools {
namespace {

using internal::Inspector;

absl::Status WritePage(const VersionDump& dump, const std::string& path) {
  if (path == "-") {
    PrintVersionPage(dump, std::cout);
    return CheckOutput(std::cout);
  }
  std::ofstream file(path);
  if (file) PrintVersionPage(dump, file);
  if (file) file.close();
  return file ? absl::OkStatus() : SystemError(Cat("cannot write ", Quote(path)));
}

}  // namespace

absl::Status Run(const VersionDumpFlags& flags, const Options& options) {
  TM_ASSIGN_OR_RETURN(const auto inspector, Inspector::Open(flags.store, options));
  TM_ASSIGN_OR_RETURN(internal::StoreSurvey survey, inspector->Survey());
  TM_ASSIGN_OR_RETURN(const VersionDump dump,
                      VersionDump::Make(flags.store, std::move(survey), flags.table));
  const DumpDetail detail{.deltas = flags.deltas, .all = flags.all};
  if (flags.html) TM_RETURN_IF_ERROR(WritePage(dump, *flags.html));
  if (flags.json) {
    PrintVersionJson(dump, detail, std::cout);
  } else if (!flags.html || flags.deltas) {
    PrintVersionText(dump, detail, std::cout);
  }
  return ReportErrors(dump.Damage());
}

absl::Status Run(const SstDumpFlags& flags, const Options& options) {
  TM_ASSIGN_OR_RETURN(const internal::LooseSst file, internal::OpenLooseSst(flags.file, options));
  const auto print = flags.json ? PrintSstJson : PrintSstText;
  TM_ASSIGN_OR_RETURN(const std::vector<absl::Status> damage,
                      print(*file.reader, {.blocks = flags.blocks, .rows = flags.rows}, std::cout));
  return ReportErrors(damage);
}

absl::Status Run(const ExplainFlags& flags, const Options& options) {
  TM_ASSIGN_OR_RETURN(const auto inspector, Inspector::Open(flags.store, options));
  const auto key = [&](const KeyFormat& format) { return flags.key.In(format); };
  internal::Question question{flags.table, flags.vnode, key, flags.view.at, {}};
  if (flags.view.as_of) question.time = EndOfMillisecond(*flags.view.as_of);
  TM_ASSIGN_OR_RETURN(const internal::Explanation explanation, Explain(*inspector, question));
  (flags.json ? PrintExplanationJson : PrintExplanationText)(question, explanation, std::cout);
  return ReportErrors(explanation.damage);
}

absl::Status Run(const VerifyFlags& flags, const Options& options) {
  Progress progress("verifying");
  const auto show = [&](uint64_t done, uint64_t total) {
    progress.SetBytes(done, total);
    return CheckInterrupt();
  };
  TM_ASSIGN_OR_RETURN(const internal::VerifyReport report,
                      internal::VerifyStore(flags.store, options, show));
  progress.Finish();
  if (!report.torn_tail.empty()) std::cout << "note: " << OneLine(report.torn_tail) << '\n';
  if (report.damage.empty()) {
    std::cout << "ok: epoch " << report.committed_epoch << ", " << Plural(report.tables, "table")
              << ", " << Plural(report.journal_records, "journal record") << ", "
              << Plural(report.files, "SST") << " of " << SizeText(report.bytes) << " with "
              << Plural(report.rows, "row") << '\n';
  }
  return ReportErrors(report.damage);
}

}  // namespace tidemark::tools
