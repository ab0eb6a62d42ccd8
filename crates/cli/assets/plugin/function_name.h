// The name of a function that passes work on.
//
// A C++ function is named from its symbol. That tells overloads apart, and is all that is left of its
// class in a link with link-time optimisation.
#pragma once

#include "names.h"

// GCC's compilers have libiberty's demangler, but its header is not among those for plugins.
extern "C" int cplus_demangle_v3_callback(const char *symbol, int options, void (*write)(const char *, size_t, void *), void *to)
    __attribute__((weak));

namespace {

class function_name {
public:
    explicit function_name(tree declaration) {
        // Asking for a symbol that GCC has not yet made would change its state.
        const char *symbol = DECL_ASSEMBLER_NAME_SET_P(declaration) ? IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(declaration)) : "";
        if (cplus_demangle_v3_callback && strncmp(symbol, "_Z", 2) == 0) {
            // What follows a dot marks a copy that GCC has made, and has a number that varies.
            char *original = xstrndup(symbol, strcspn(symbol, "."));
            const bool is_known = demangle(original);
            free(original);
            if (is_known) return;
        }
        snprintf(text_, sizeof text_, "%s", qualified_name(declaration, 8).text());
    }

    const char *text() const { return text_; }

private:
    // The options for parameters, for qualifiers such as const, and for no return type.
    static const int OPTIONS = 1 << 0 | 1 << 1 | 1 << 6;
    // This leaves room for a hash within the 256 bytes of a unit's name.
    static const size_t MAX_LENGTH = 240;

    // A name that is too long loses its template arguments, and a hash of them keeps it apart.
    bool demangle(const char *symbol) {
        if (!cplus_demangle_v3_callback(symbol, OPTIONS, append, this)) return false;
        if (length_ == MAX_LENGTH) {
            length_ = 0;
            omits_arguments_ = true;
            cplus_demangle_v3_callback(symbol, OPTIONS, append, this);
            length_ += sprintf(text_ + length_, " #%08x", htab_hash_string(symbol));
        }
        text_[length_] = 0;
        return true;
    }

    bool is_in_name_of_operator() const {
        size_t end = length_;
        while (end && strchr("<=>-", text_[end - 1])) end--;
        return end >= 8 && strncmp(text_ + end - 8, "operator", 8) == 0;
    }

    void append(char letter) {
        if (depth_ && letter == '>') depth_--;
        const bool is_omitted = depth_ > 0;
        if (omits_arguments_ && letter == '<' && (depth_ || !is_in_name_of_operator())) depth_++;
        if (!is_omitted && length_ < MAX_LENGTH) text_[length_++] = letter;
    }

    static void append(const char *part, size_t length, void *name) {
        for (size_t at = 0; at < length; at++) static_cast<function_name *>(name)->append(part[at]);
    }

    char text_[256];
    size_t length_ = 0;
    bool omits_arguments_ = false;
    // How many lists of omitted arguments are open.
    unsigned depth_ = 0;
};

}  // namespace
