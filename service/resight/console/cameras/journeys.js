export const journeys = () => [];
