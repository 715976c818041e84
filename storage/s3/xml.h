// The little that requests and replies need beyond pugixml.
#pragma once

#include <pugixml.hpp>
#include <sstream>
#include <string>
#include <utility>

namespace tidemark::internal {

inline pugi::xml_node AddS3Root(pugi::xml_document& document, const char* name) {
  pugi::xml_node root = document.append_child(name);
  root.append_attribute("xmlns") = "http://s3.amazonaws.com/doc/2006-03-01/";
  return root;
}

inline std::string XmlText(const pugi::xml_document& document) {
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return std::move(text).str();
}

// The outermost element of `text`. It lives as long as `document`.
inline pugi::xml_node ParseXml(const std::string& text, pugi::xml_document& document) {
  document.load_buffer(text.data(), text.size());
  return document.document_element();
}

}  // namespace tidemark::internal
