// The little that requests and replies need beyond pugixml. That takes lack of memory for an empty
// node, and so would turn a listing into one of no files. Here it is std::bad_alloc.
#pragma once

#include <new>
#include <pugixml.hpp>
#include <string>

namespace tidemark::internal {

inline pugi::xml_node AddElement(pugi::xml_node parent, const char* name,
                                 const std::string& text = "") {
  pugi::xml_node element = parent.append_child();
  if (!element.set_name(name) || (!text.empty() && !element.text().set(text.c_str())))
    throw std::bad_alloc();
  return element;
}

inline pugi::xml_node AddS3Root(pugi::xml_document& document, const char* name) {
  pugi::xml_node root = AddElement(document, name);
  if (!root.append_attribute("xmlns").set_value("http://s3.amazonaws.com/doc/2006-03-01/"))
    throw std::bad_alloc();
  return root;
}

inline std::string XmlText(const pugi::xml_document& document) {
  struct Text final : pugi::xml_writer {
    void write(const void* bytes, size_t size) override {
      text.append(static_cast<const char*>(bytes), size);
    }
    std::string text;
  } out;
  document.save(out, "", pugi::format_raw);
  return std::move(out.text);
}

// The outermost element of `text`, or a null one if that is not a whole document. It lives as long
// as `document`.
inline pugi::xml_node ParseXml(const std::string& text, pugi::xml_document& document) {
  const pugi::xml_parse_result result = document.load_buffer(text.data(), text.size());
  if (result.status == pugi::status_out_of_memory) throw std::bad_alloc();
  return result ? document.document_element() : pugi::xml_node();
}

}  // namespace tidemark::internal
