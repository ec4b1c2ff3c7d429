"""Makes `ci --base` run the code of the base, and shows that it does. driver/gate/base_build.cpp is the other side."""
