// Random numbers.
#pragma once
