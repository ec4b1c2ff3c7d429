#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace irvet {

/// Bytes that never change, in memory or in a mapped file (mapped_file.h). Copies and parts share them.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::string bytes) : Bytes(std::make_shared<const std::string>(std::move(bytes))) {}
  Bytes(const char* text) : Bytes(std::string(text)) {}
  /// The view stays valid while the owner lives.
  Bytes(std::shared_ptr<const void> owner, std::string_view view) : view_(view), owner_(std::move(owner)) {}

  operator std::string_view() const { return view_; }
  std::string_view view() const { return view_; }
  std::string copy() const { return std::string(view_); }
  size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }

  Bytes part(size_t offset, size_t length) const { return {owner_, view_.substr(offset, length)}; }

  /// Keeps little of a mapped file in memory.
  bool operator==(const Bytes& other) const;

 private:
  explicit Bytes(const std::shared_ptr<const std::string>& bytes) : Bytes(bytes, *bytes) {}

  std::string_view view_;
  std::shared_ptr<const void> owner_;
};

}  // namespace irvet
