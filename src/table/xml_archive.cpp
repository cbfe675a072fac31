#include "table/xml_archive.h"

// miniz otherwise declares the names of zlib, which the same translation unit may include.
#define MINIZ_NO_ZLIB_COMPATIBLE_NAMES
#include <expat.h>
#include <miniz/miniz.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"

namespace askwhen {
namespace {

/// Large enough to amortize the calls into miniz and Expat.
constexpr int xml_chunk_size = 1 << 16;
/// Expat joins a namespace and a local name with this character, which is valid in neither.
constexpr char namespace_separator = ' ';

std::string_view remove_namespace(std::string_view name) { return name.substr(name.rfind(namespace_separator) + 1); }

[[noreturn]] void throw_archive_error(std::string_view cause) {
  throw InputError(std::format("the workbook is corrupt or incomplete ({}). Save or copy it again.", cause));
}

}  // namespace

std::string_view XmlElement::get_attribute(std::string_view attribute_name) const {
  for (const char** attribute = attributes; *attribute != nullptr; attribute += 2) {
    if (remove_namespace(attribute[0]) == attribute_name) return attribute[1];
  }
  return {};
}

struct XmlArchive::Impl {
  std::string bytes;
  mz_zip_archive zip{};
};

XmlArchive::XmlArchive(std::string bytes) : impl_(std::make_unique<Impl>(std::move(bytes))) {
  if (mz_zip_reader_init_mem(&impl_->zip, impl_->bytes.data(), impl_->bytes.size(), 0) == MZ_FALSE)
    throw_archive_error("it is not a complete zip archive, as an xlsx file is");
}

XmlArchive::~XmlArchive() { mz_zip_reader_end(&impl_->zip); }

bool XmlArchive::has_member(const std::string& path) const {
  return mz_zip_reader_locate_file(&impl_->zip, path.c_str(), nullptr, 0) >= 0;
}

void XmlArchive::parse_member(const std::string& path, XmlHandlers handlers) const {
  XmlMemberParser parser(*this, path, std::move(handlers));
  while (parser.parse_chunk()) {
  }
}

struct XmlMemberParser::Impl {
  /// Calls `handler` on behalf of Expat, whose C frames an exception must not unwind.
  template <class Handler, class Argument>
  void call_handler(const Handler& handler, const Argument& argument) {
    try {
      if (handler && !handler_exception) handler(argument);
    } catch (...) {
      handler_exception = std::current_exception();
      XML_StopParser(parser.get(), XML_FALSE);
    }
  }

  std::string path;
  XmlHandlers handlers;
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser{XML_ParserCreateNS(nullptr, namespace_separator),
                                                                      &XML_ParserFree};
  std::unique_ptr<mz_zip_reader_extract_iter_state, decltype(&mz_zip_reader_extract_iter_free)> extractor{
      nullptr, &mz_zip_reader_extract_iter_free};
  std::exception_ptr handler_exception = nullptr;
};

XmlMemberParser::XmlMemberParser(const XmlArchive& archive, const std::string& path, XmlHandlers handlers)
    : impl_(std::make_unique<Impl>(path, std::move(handlers))) {
  XML_Parser parser = impl_->parser.get();
  if (parser == nullptr) throw std::bad_alloc();
  impl_->extractor.reset(mz_zip_reader_extract_file_iter_new(&archive.impl_->zip, path.c_str(), 0));
  if (!impl_->extractor) throw_archive_error(path + " cannot be extracted");
  XML_SetUserData(parser, impl_.get());
  XML_SetStartElementHandler(parser, [](void* data, const char* name, const char** attributes) {
    Impl& self = *static_cast<Impl*>(data);
    self.call_handler(self.handlers.on_start, XmlElement{.name = remove_namespace(name), .attributes = attributes});
  });
  XML_SetEndElementHandler(parser, [](void* data, const char* name) {
    Impl& self = *static_cast<Impl*>(data);
    self.call_handler(self.handlers.on_end, remove_namespace(name));
  });
  XML_SetCharacterDataHandler(parser, [](void* data, const char* text, int length) {
    Impl& self = *static_cast<Impl*>(data);
    self.call_handler(self.handlers.on_text, std::string_view(text, static_cast<std::size_t>(length)));
  });
}

XmlMemberParser::~XmlMemberParser() = default;

bool XmlMemberParser::parse_chunk() {
  if (!impl_->extractor) return false;
  XML_Parser parser = impl_->parser.get();
  void* const buffer = XML_GetBuffer(parser, xml_chunk_size);
  if (buffer == nullptr) throw_archive_error(impl_->path + " cannot be parsed");
  const auto byte_count =
      static_cast<int>(mz_zip_reader_extract_iter_read(impl_->extractor.get(), buffer, xml_chunk_size));
  const bool is_final = byte_count < xml_chunk_size;
  // Freeing the extractor verifies the member's size and checksum.
  if (is_final && mz_zip_reader_extract_iter_free(impl_->extractor.release()) == MZ_FALSE)
    throw_archive_error(impl_->path + " has the wrong checksum");
  const XML_Status status = XML_ParseBuffer(parser, byte_count, is_final ? 1 : 0);
  if (impl_->handler_exception) std::rethrow_exception(impl_->handler_exception);
  if (status != XML_STATUS_OK)
    throw_archive_error(std::format("{}: {}", impl_->path, XML_ErrorString(XML_GetErrorCode(parser))));
  return true;
}

double XmlMemberParser::get_progress() const {
  if (!impl_->extractor) return 1;
  return static_cast<double>(impl_->extractor->out_buf_ofs) /
         static_cast<double>(std::max<mz_uint64>(1, impl_->extractor->file_stat.m_uncomp_size));
}

}  // namespace askwhen
