// Matrix products.
#pragma once
