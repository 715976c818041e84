// The parts of a report as text, for the terminal and the manual alike.
#pragma once

#include <string>

#include "nlohmann/json_fwd.hpp"

namespace tidemark::bench {

using Json = nlohmann::ordered_json;

double NumberAt(const Json& object, const char* field);
std::string TextAt(const Json& object, const char* field);
std::string Rounded(double number);  // To three digits, and never with an exponent.

// Each takes the part of the report that it is named for.
std::string RateText(const Json& engine);
std::string EngineText(const Json& engine);
std::string RatioText(const Json& comparison);
std::string FigureText(const Json& target);
std::string LimitText(const Json& target);

}  // namespace tidemark::bench
