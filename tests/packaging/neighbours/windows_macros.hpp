// <windows.h> as an MSVC user has it. MinGW's C++ library switches min and max off, and its headers are not
// written to survive them, so that library is read first and the two macros are put back.
#pragma once

#include <bits/stdc++.h>
#include <windows.h>

#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
// From <rpcndr.h>, under MSVC.
#define small char
