#include "model/lanes.h"

int lane_of_unit(int position)
{
    return position % LANE_COUNT;
}

int lane_width(int units, int lane)
{
    return (units + LANE_COUNT - 1 - lane) / LANE_COUNT;
}
