// Finds the header and the delimiter of a CSV file, below any title.
#pragma once

#include <string>
#include <vector>

#include "tools/records/record_parser.h"

namespace tidemark::tools {

struct CsvHeader {
  char delimiter = ',';
  std::string_view line_end;
  uint64_t first_line = 0;
  uint64_t last_line = 0;  // A name may hold a line break.
  std::vector<std::string> names;
};

// The first row that names all of `columns`, provided that the rows above it look like a title and
// not like a table. It stays in `lines`. An error lists the columns that there seem to be.
absl::StatusOr<CsvHeader> FindCsvHeader(Lookahead& lines, const std::vector<WantedColumn>& columns,
                                        const InputOptions& options);

}  // namespace tidemark::tools
