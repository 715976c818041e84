// What `explain` found, as text or as JSON.
#pragma once

#include <ostream>

#include "admin/inspect/explain.h"

namespace tidemark::tools {

void PrintExplanationText(const internal::Question& question,
                          const internal::Explanation& explanation, std::ostream& out);
void PrintExplanationJson(const internal::Question& question,
                          const internal::Explanation& explanation, std::ostream& out);

}  // namespace tidemark::tools
