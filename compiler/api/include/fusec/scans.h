// Scans.
#pragma once
