// The bundler replaces these names, so code behind a false one is absent from the binary.
declare const OPENPROSE_BUILD_VERSION: string;
declare const OPENPROSE_BUILD_COMMIT: string;
declare const OPENPROSE_BUILD_PROFILE: "development" | "release";
declare const OPENPROSE_TEST_SEAMS: boolean;
declare const OPENPROSE_FIXED_IMAGE: boolean;
declare const PROSE_DEV_BUILD: boolean;
