#include "verifier/support/bytes.h"

#include "verifier/support/mapped_file.h"

namespace irvet {

bool Bytes::operator==(const Bytes& other) const {
  if (size() != other.size()) return false;
  if (view_.data() == other.view_.data()) return true;
  bool same = true;
  for_each_piece(view_, [&](std::string_view piece) {
    if (!same) return;
    const std::string_view others = other.view_.substr(piece.data() - view_.data(), piece.size());
    same = piece == others;
    drop_pages(others);
  });
  return same;
}

}  // namespace irvet
