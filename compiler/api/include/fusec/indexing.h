// Indexing by arrays and masks, and scatters.
#pragma once
