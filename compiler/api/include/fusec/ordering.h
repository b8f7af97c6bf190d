// Sorts and searches.
#pragma once
