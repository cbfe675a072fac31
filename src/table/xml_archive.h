#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace askwhen {

/// The start tag of an XML element. Names exclude their namespace.
struct XmlElement {
  std::string_view name;
  const char** attributes;  ///< Alternating names and values, terminated by a null pointer.

  /// Returns the value of the attribute `attribute_name`, or an empty view if it is absent.
  std::string_view get_attribute(std::string_view attribute_name) const;
};

/// The callbacks of XmlMemberParser. Each is optional, and may throw.
struct XmlHandlers {
  std::function<void(const XmlElement&)> on_start = nullptr;
  std::function<void(std::string_view name)> on_end = nullptr;
  std::function<void(std::string_view text)> on_text = nullptr;
};

/// A zip archive of XML documents, in memory. Errors are thrown as InputError, without the file name.
class XmlArchive {
 public:
  explicit XmlArchive(std::string bytes);
  ~XmlArchive();

  bool has_member(const std::string& path) const;
  /// Parses the whole member at `path`.
  void parse_member(const std::string& path, XmlHandlers handlers) const;

 private:
  friend class XmlMemberParser;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Decompresses and parses one member of an archive incrementally, in constant memory.
class XmlMemberParser {
 public:
  /// `archive` must outlive the parser.
  XmlMemberParser(const XmlArchive& archive, const std::string& path, XmlHandlers handlers);
  ~XmlMemberParser();

  /// Parses the next chunk, and calls the handlers for its content. Returns false once the document has ended.
  bool parse_chunk();
  /// Returns the fraction of the member that has been parsed.
  double get_progress() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace askwhen
