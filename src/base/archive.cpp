#include "askwhen/archive.h"

#include "askwhen/error.h"

namespace askwhen {
namespace {

[[noreturn]] void throw_corrupt_field(const std::string& path) {
  throw InputError("the state is damaged at " + path + "; restore it from a copy");
}

}  // namespace

std::string_view Archive::get_stored_bytes(std::size_t element_size) const {
  const auto position = source_->find(path_);
  if (position == source_->end() || position->second.size() % element_size != 0) throw_corrupt_field(path_);
  return position->second;
}

void Archive::transfer_bytes(void* data, std::size_t byte_count) {
  if (!is_loading()) {
    (*sink_)[path_].assign(static_cast<const char*>(data), byte_count);
    return;
  }
  const std::string_view bytes = get_stored_bytes(1);
  if (bytes.size() != byte_count) throw_corrupt_field(path_);
  if (byte_count > 0) std::memcpy(data, bytes.data(), byte_count);
}

void Archive::transfer_field(std::string& text) {
  if (is_loading()) text.resize(get_stored_bytes(1).size());
  transfer_array(text.data(), text.size());
}

}  // namespace askwhen
