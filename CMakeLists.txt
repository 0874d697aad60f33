cmake_minimum_required(VERSION 3.28)

project(ContourClassifier)

# OWNER stands for the account that publishes the repository: see docs/install.md.
set(EXTENSION_HOMEPAGE "https://github.com/OWNER/SlicerContourClassifier")
set(EXTENSION_CONTRIBUTORS "The ContourClassifier project")
set(EXTENSION_DESCRIPTION "Gives radiotherapy contours their AAPM TG-263 names from their geometry, and draws and checks the salivary glands. Research software, not a medical device.")
set(EXTENSION_ICONURL "https://raw.githubusercontent.com/OWNER/SlicerContourClassifier/main/ContourClassifier.png")
set(EXTENSION_SCREENSHOTURLS "https://raw.githubusercontent.com/OWNER/SlicerContourClassifier/main/Resources/Screenshots/panel-light.png")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(ContourClassifier)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
