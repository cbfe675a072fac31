#include "base/option_name.h"

#include <algorithm>

namespace askwhen {
namespace {

OptionStyle option_style = OptionStyle::flag;

}  // namespace

void set_option_style(OptionStyle style) { option_style = style; }

std::string format_option(std::string_view keyword) {
  return option_style == OptionStyle::flag ? format_flag(keyword) : "`" + std::string(keyword) + "`";
}

std::string format_flag(std::string_view keyword) {
  std::string flag = "--" + std::string(keyword);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

}  // namespace askwhen
